# shellcheck shell=bash
# A flake to break, and the commands with which the agent evaluates and builds it.

echo '{"version":2,"flakes":[]}' >registry.json
export NIX_CONFIG='experimental-features = nix-command flakes
  build-users-group =
  substitute = true
  substituters =
  flake-registry = /srv/registry.json
  sandbox = false
  download-attempts = 2'
git init -q flake
options=(--log-format internal-json)

# write_flake TITLE EXPRESSION [INPUTS]. The title makes every derivation a new one.
write_flake() {
  cat >flake/flake.nix <<NIX
{
  ${3:-}
  outputs = { self, ... }@inputs:
    let
      run = name: script: more: derivation ({
        inherit name;
        system = "$(uname -m)-linux";
        builder = "/bin/sh";
        args = [ "-c" script "$(cksum <<<"$1")" ];
        PATH = "/usr/bin:/bin";
      } // more);
    in
    { hosts.web = $2; };
}
NIX
  commit flake
}

# Both run under the command in $under, if there is one.
# shellcheck disable=SC2086
evaluate() {
  ${under:-} nix eval "${options[@]}" "${lock:---no-update-lock-file}" --raw --apply 'it: it.drvPath' \
    "git+file:///srv/flake?rev=$(git -C flake rev-parse HEAD)${query:-}#hosts.${host:-web}"
}
# shellcheck disable=SC2086
build() { ${under:-} nix-store --realise "${options[@]}" "$1"; }

# evaluates CAUSE TITLE EXPRESSION [INPUTS]
evaluates() {
  write_flake "${@:2}"
  sample "$1" evaluate "$2" evaluate
}

# builds CAUSE TITLE EXPRESSION [SETTING...]
builds() {
  local derivation
  write_flake "$2" "$3"
  derivation=$(under='' evaluate 2>/dev/null)
  with "${@:4}" -- sample "$1" build "$2" build "$derivation"
}

# with SETTING... -- COMMAND...
with() {
  local config=$NIX_CONFIG
  while [[ $1 != -- ]]; do config+=$'\n'$1 && shift; done
  NIX_CONFIG=$config "${@:2}"
}
