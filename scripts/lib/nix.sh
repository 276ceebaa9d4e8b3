# shellcheck shell=bash

# Older versions fetch every locked input up front, and cannot read today's nixpkgs. The lab has a
# newer one.
use_recent_nix() {
  local wrappers
  nix-instantiate --eval --store dummy:// --expr \
    'assert builtins.compareVersions builtins.nixVersion "2.19" >= 0; null' &>/dev/null && return
  wrappers=$(scripts/lab nix)
  PATH=$wrappers:$PATH
}
