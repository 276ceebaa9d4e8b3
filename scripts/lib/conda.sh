# shellcheck shell=bash
# Programs that Debian does not have come from conda-forge.

# conda_packages SPEC...: prints a cached prefix that holds these packages.
conda_packages() {
  local prefix
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/nixfleet/conda-$(cksum <<<"$*" | cut -d' ' -f1)
  if [[ ! -e $prefix.done ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "cannot run here: install micromamba, which is needed to fetch $*" >&2
      # scripts/test counts 77 as skipped, which CI must not do.
      [[ ${CI-} == true ]] || return 77
      return 1
    fi
    echo "installing $*" >&2
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2 || return
    touch "$prefix.done"
  fi
  echo "$prefix"
}
