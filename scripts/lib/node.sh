# shellcheck shell=bash
# The page's tools need a newer Node.js than Debian 12 has.

# shellcheck source=scripts/lib/conda.sh
source "$(dirname "${BASH_SOURCE[0]}")/conda.sh"

# Puts one first on PATH, unless the machine's own is as new as package.json asks.
use_recent_node() {
  local prefix
  if printf '%s\n' v20.19 "$(node --version 2>/dev/null)" | sort --version-sort --check=quiet; then
    return
  fi
  prefix=$(conda_packages nodejs=22) || return
  PATH=$prefix/bin:$PATH
}

install_web_tools() {
  use_recent_node
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund
}
