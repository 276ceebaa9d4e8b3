# shellcheck shell=bash
# Stands in for a NixOS system's activation script. As there, a step that fails is reported and
# the rest still runs, so /run/current-system moves all the same.
set -u
export PATH=/usr/bin

out=@out@
status=0

replace_link() {
  ln -sfn "$1" "$2.tmp" && mv -T "$2.tmp" "$2"
}

echo "setting up /etc..."
replace_link "$(readlink "$out/etc")" /etc/static
for file in /etc/static/{fleet-test,nix,nixfleet}/*; do
  [[ -e $file ]] || continue
  target=/etc/${file#/etc/static/}
  [[ -L $target ]] || { mkdir -p "${target%/*}" && replace_link "$file" "$target"; }
done

if ! "$out/hooks/activation"; then
  echo "Activation script snippet 'scenario' failed (1)"
  status=1
fi

replace_link "$out" /run/current-system
exit "$status"
