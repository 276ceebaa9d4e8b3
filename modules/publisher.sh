# shellcheck shell=bash
# Publishes the tip of a branch whenever it moves.
# Usage: REPOSITORY BRANCH SECONDS [ARGUMENT OF `nixfleet publish`]...
#
# It outlasts every failure. A failed unit would make its own host unhealthy, and so hold up the
# very commit that mends the fault.
set -u

repository=$1 branch=$2 interval=$3
shift 3
credentials=$CREDENTIALS_DIRECTORY roots=$STATE_DIRECTORY/roots
readonly longest_pause=$((6 * 60 * 60)) commits_kept=10

export GIT_TERMINAL_PROMPT=0
if [[ -e $credentials/ssh-key ]]; then
  export GIT_SSH_COMMAND="ssh -o BatchMode=yes -o IdentitiesOnly=yes -i $credentials/ssh-key"
fi

mkdir -p "$roots" "$STATE_DIRECTORY/clone" && cd "$STATE_DIRECTORY/clone" || exit
# What a git that was killed has left. No other runs here.
find . -path './.git/*' -name '*.lock' -delete
git init --quiet && git config remote.origin.url "$repository" || exit

fetch_tip() {
  timeout 30m git fetch --quiet --no-tags origin "+refs/heads/$branch:refs/tip" &&
    git rev-parse refs/tip
}

may_be_published() {
  [[ -e $credentials/commit-signers ]] || return 0
  git -c gpg.ssh.allowedSignersFile="$credentials/commit-signers" verify-commit "$1" && return
  echo "$1 is not signed by a key in commitSignersFile"
  return 1
}

check_out() {
  git checkout --quiet --force -B "$branch" "$1" &&
    git clean --quiet -ffdx &&
    git submodule --quiet sync --recursive || return
  # `nixfleet publish` names one that is missing, unless no system needs it.
  timeout 30m git submodule --quiet update --init --recursive --force || true
}

# Leaves the systems of older commits to the garbage collector.
drop_old_roots() {
  find "$roots" -mindepth 1 -maxdepth 1 -printf '%T@ %p\n' | sort -rn |
    tail -n +$((commits_kept + 1)) | cut -d' ' -f2- | xargs -r -d '\n' rm -r
}

# The commit in hand, and when to try it: at once, later after a failure, or never again.
commit='' due='' pause=''

while true; do
  if ! tip=$(fetch_tip); then
    echo "cannot fetch $branch; looking again in $interval s"
  else
    [[ $tip == "$commit" ]] || commit=$tip due=$SECONDS pause=$interval
    if [[ -n $due ]] && ((SECONDS >= due)); then
      echo "publishing $commit"
      if may_be_published "$commit" && check_out "$commit" &&
        nixfleet publish --key "$credentials/key" --token-file "$credentials/token" \
          --branch "$branch" --roots "$roots" "$@"; then
        echo "published $commit"
        due=''
      else
        pause=$((pause * 4 < longest_pause ? pause * 4 : longest_pause))
        due=$((SECONDS + pause))
        echo "$commit is not wholly published; trying again in $pause s, or with the next commit"
      fi
      drop_old_roots
    fi
  fi
  sleep "$interval"
done
