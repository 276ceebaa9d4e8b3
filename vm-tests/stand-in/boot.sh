#!/bin/bash
# Stands in for the boot loader, and on an empty disk for the installer. Usage: SCENARIO MACHINE
set -eu
export PATH=/opt/tools/bin:/usr/bin HOME=/root

if [[ ! -e /boot/default ]]; then
  system=$(nix-build --quiet --no-out-link /etc/fleet-test/flake/vm-tests/stand-in \
    --argstr scenario "$1" --argstr system base \
    --attr "nixosConfigurations.$2.config.system.build.toplevel")
  nix-env --profile /nix/var/nix/profiles/system --set "$system"
  "$system/bin/switch-to-configuration" boot
fi

exec "$(readlink /boot/default)/init"
