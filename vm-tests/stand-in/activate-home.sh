# shellcheck shell=bash
# Stands in for a home-manager generation's activation script, sd-switch included.
set -euo pipefail

out=@out@
state=${XDG_STATE_HOME:-$HOME/.local/state}
current=$state/home-manager/gcroots/current-home
unit=.config/systemd/user/nixfleet-agent.service

echo "Starting Home Manager activation"
if [[ $USER != alice || $HOME != /home/alice ]]; then
  echo "Error: USER is '$USER' and HOME is '$HOME', but this generation is alice's" >&2
  exit 1
fi

# From driver version 1 on, the caller sets the profile.
if [[ $* != "--driver-version 1" ]]; then
  mkdir -p "$state/nix/profiles"
  nix-env --profile "$state/nix/profiles/home-manager" --set "$out"
fi

echo "Activating linkGeneration"
cp --recursive --symbolic-link --remove-destination --no-preserve=mode \
  "$(readlink "$out/home-files")/.config" "$HOME"

echo "Activating reloadSystemd"
systemctl --user daemon-reload
if cmp -s "$current/home-files/$unit" "$HOME/$unit" || grep -qx X-SwitchMethod=keep-old "$HOME/$unit"; then
  systemctl --user start nixfleet-agent
else
  systemctl --user stop nixfleet-agent
  systemctl --user start nixfleet-agent
fi

nix-store --realise "$out" --add-root "$current" >/dev/null
