# shellcheck shell=bash
# Stands in for NixOS's switch-to-configuration: its actions, order of steps, lock, exit codes
# and messages. It manages services only.
set -uo pipefail
shopt -s nullglob
export PATH=/usr/bin

out=@out@
old_units=/etc/systemd/system
new_units=$out/etc/systemd/system
action=${1:-}

say() { echo "$*" >&2; }

die() {
  say "$2"
  exit "$1"
}

announce() {
  local prefix=$1 list
  shift
  (($#)) || return 0
  printf -v list '%s, ' "$@"
  say "$prefix: ${list%, }"
}

check_inhibitors() {
  local changes
  [[ $action != boot && -e /run/current-system/switch-inhibitors ]] || return 0
  changes=$(jq -rn 'input as $old | input | to_entries[]
      | select($old[.key] != null and $old[.key] != .value)
      | "\(.key) : \($old[.key]) -> \(.value)"' \
    /run/current-system/switch-inhibitors "$out/switch-inhibitors")
  [[ -n $changes ]] || return 0
  say "There are changes to critical components of the system:"
  say "$changes"
  return 1
}

install_boot_loader() {
  "$out/hooks/install-boot-loader" || return
  ln -sfn "$out" /boot/default
}

# Lists the services in the given states.
services() {
  systemctl list-units --type=service --state="$1" --plain --no-legend | cut -d' ' -f1
}

# Sorts the active services into `stop`, `start`, `restart` and `skip`.
plan() {
  local unit
  stop=() start=() restart=() skip=()
  for unit in $(services active,activating); do
    [[ -e $old_units/$unit ]] || continue
    if [[ ! -e $new_units/$unit ]]; then
      grep -qx X-StopOnRemoval=false "$old_units/$unit" || stop+=("$unit")
    elif cmp -s "$old_units/$unit" "$new_units/$unit"; then
      continue
    elif grep -qx X-RestartIfChanged=false "$new_units/$unit"; then
      skip+=("$unit")
    elif grep -qx X-StopIfChanged=false "$new_units/$unit"; then
      restart+=("$unit")
    else
      stop+=("$unit")
      start+=("$unit")
    fi
  done
}

# A service that waits to be restarted after a failure counts as failed.
failed_services() {
  local unit
  services failed
  for unit in $(services auto-restart); do
    [[ $(systemctl show --value -p ExecMainStatus "$unit") == 0 ]] || echo "$unit"
  done
}

dry_activate() {
  announce "would stop the following units" "${stop[@]}"
  announce "would NOT stop the following changed units" "${skip[@]}"
  say "would activate the configuration..."
  announce "would restart the following units" "${restart[@]}"
  announce "would start the following units" "${start[@]}"
}

activate() {
  local status=0 before wanted started failed
  before=$(services active)

  announce "stopping the following units" "${stop[@]}"
  ((${#stop[@]} == 0)) || systemctl stop "${stop[@]}"
  announce "NOT restarting the following changed units" "${skip[@]}"

  say "activating the configuration..."
  if ! NIXOS_ACTION=$action "$out/activate"; then
    say "Failed to run activate script"
    status=2
  fi

  systemctl reset-failed
  systemctl daemon-reload
  announce "restarting the following units" "${restart[@]}"
  ((${#restart[@]} == 0)) || systemctl restart "${restart[@]}" 2>/dev/null || status=4
  announce "starting the following units" "${start[@]}"
  # NixOS starts the active targets again, and with them all that they want.
  wanted=("$new_units"/multi-user.target.wants/*)
  systemctl start "${wanted[@]##*/}" 2>/dev/null || status=4

  mapfile -t started < <(services active | grep -vxF "$before")
  announce "the following new units were started" "${started[@]}"
  mapfile -t failed < <(failed_services)
  if ((${#failed[@]})); then
    announce "warning: the following units failed" "${failed[@]}"
    systemctl status --no-pager --full "${failed[@]}"
    status=4
  fi
  return "$status"
}

main() {
  if [[ ${NIXOS_NO_CHECK:-} != 1 ]]; then
    { check_inhibitors && "$out/hooks/pre-switch-check" "$out" "$action"; } ||
      die 1 "Pre-switch checks failed"
  fi
  [[ $action != check ]] || return 0

  if [[ $action == switch || $action == boot ]]; then
    install_boot_loader || die 1 "Failed to install bootloader"
  fi
  [[ $action != boot ]] || return 0

  cmp -s /run/current-system/init-interface-version "$out/init-interface-version" ||
    die 100 "Warning: the new NixOS configuration has an 'init' that is incompatible with the
current configuration. The new configuration won't take effect until you reboot the system."

  plan
  if [[ $action == dry-activate ]]; then dry_activate; else activate; fi
}

[[ $action =~ ^(check|switch|boot|test|dry-activate)$ ]] ||
  die 1 "Usage: switch-to-configuration [check|switch|boot|test|dry-activate]"
((EUID == 0)) || die 1 "switch-to-configuration must be run as the root user"
[[ -e /etc/NIXOS ]] || die 1 "This is not a NixOS installation!"

mkdir -p /run/nixos
exec 9>>/run/nixos/switch-to-configuration.lock
flock --nonblock 9 || die 11 "Could not acquire lock"
# Children must not inherit the lock. The shell keeps its own copy for the length of the call.
main 9>&-
