# shellcheck shell=bash disable=SC2154 # `run` sets the variables.

echo "Captured from $(git --version), $(git lfs version | cut -d' ' -f1) and $(ssh -V 2>&1 | cut -d' ' -f1)."
git init -q clone

# fetch CAUSE TITLE URL [REF] [CLONE]
fetch() { sample "$1" fetch "$2" git -C "${5:-clone}" fetch "$3" "${4:-refs/heads/main}"; }

use_ssh client no_hosts && fetch unknown_host_key 'unknown host key' "$ssh_repo"
use_ssh client old_hosts && fetch unknown_host_key 'changed host key' "$ssh_repo"
use_ssh stranger known_hosts && fetch git_authentication 'wrong key' "$ssh_repo"
use_ssh stranger known_hosts '-i /srv/host -i /srv/other-host'
fetch git_authentication 'too many wrong keys' "$ssh_repo"
use_ssh absent known_hosts && fetch git_authentication 'no key file' "$ssh_repo"
install -m 644 client public && use_ssh public known_hosts
fetch git_authentication 'readable key' "$ssh_repo"
sed 's/$/\r/' client | install -m 600 /dev/stdin crlf && use_ssh crlf known_hosts
fetch git_authentication 'key with CRLF' "$ssh_repo"
use_ssh client known_hosts
GIT_SSH_COMMAND="setpriv --reuid nobody $GIT_SSH_COMMAND" \
  fetch git_authentication 'key of another user' "$ssh_repo"
fetch missing_branch 'no such branch' "$ssh_repo" refs/heads/master
fetch missing_repository 'no such repository over ssh' "$ssh_repo-typo"
for forge in github gitlab sourcehut; do
  fetch missing_repository "flake reference to $forge" $forge:me/nixcfg
done
fetch network 'ssh refused' ssh://localhost:1/nixcfg
fetch network 'ssh without a route' ssh://192.0.2.1/nixcfg
GIT_SSH_VARIANT=ssh GIT_SSH_COMMAND=true fetch network 'closed without a word' "$ssh_repo"
GIT_SSH_COMMAND="$GIT_SSH_COMMAND -o ProxyCommand='head -n1 >/dev/null'" \
  fetch network 'ssh server hangs up' "$ssh_repo"
GIT_SSH_COMMAND="$GIT_SSH_COMMAND -o ConnectTimeout=1 -o ProxyCommand='sleep 3'" \
  fetch network 'ssh server silent' "$ssh_repo"
GIT_SSH_VARIANT=simple GIT_SSH_COMMAND='git upload-pack /srv/nixcfg | dd bs=1 count=200000 status=none #' \
  fetch network 'cut off in the pack' localhost:nixcfg
fetch network 'ssh without DNS' git@forge.invalid:me/nixcfg
GIT_SSH_VARIANT=ssh GIT_SSH_COMMAND='PATH=/nowhere ssh' fetch missing_program 'no ssh' "$ssh_repo"
GIT_SSH_VARIANT=ssh GIT_SSH_COMMAND='bash -c corkscrew' fetch missing_program 'no helper, says bash' "$ssh_repo"
sample missing_program fetch 'no ssh, says git' env -u GIT_SSH_COMMAND PATH=/nowhere "$(command -v git)" -C clone fetch "$ssh_repo"

fetch git_authentication 'no token' http://localhost/401/nixcfg
fetch git_authentication 'a user and no token' http://me@localhost/401/nixcfg
fetch git_authentication 'wrong token' http://me:wrong@localhost/401/nixcfg
fetch git_authentication 'forbidden' http://localhost/403/nixcfg
fetch missing_repository 'no such repository over http' http://localhost/404/nixcfg
fetch missing_repository 'a web page' http://localhost/page/nixcfg
fetch network 'server down' http://localhost/503/nixcfg
fetch rate_limited 'rate limit' http://localhost/429/nixcfg
fetch network 'server hangs up' http://localhost/nixcfg
fetch network 'server resets' http://localhost/reset/nixcfg
fetch network 'answer cut short' http://localhost/short/nixcfg
fetch network 'http refused' http://localhost:1/nixcfg
fetch network 'http without DNS' https://forge.invalid/nixcfg
fetch network 'no TLS at that port' https://localhost:80/nixcfg
https_proxy=http://localhost:1 fetch network 'proxy down' https://forge.invalid/nixcfg
https_proxy=http://proxy.invalid fetch network 'proxy without DNS' https://forge.invalid/nixcfg
https_proxy=http://localhost:80 fetch network 'proxy wants a login' https://forge.invalid/nixcfg
fetch certificate 'unknown authority' https://localhost/404/nixcfg
GIT_SSL_CAINFO=/srv/absent fetch certificate 'no trust store' https://localhost/404/nixcfg
GIT_SSL_CAINFO=/srv/authority.crt fetch certificate 'certificate of another name' https://localhost:446/404/nixcfg
# With GnuTLS, git does not say what is wrong with it.
GIT_SSL_CAINFO=/srv/authority.crt fetch certificate 'clock behind' https://localhost:444/404/nixcfg

fetch network 'git daemon down' git://localhost/nixcfg
fetch network 'git daemon without DNS' git://forge.invalid/nixcfg
git daemon --detach --listen=127.0.0.1 --base-path=/srv
until (: </dev/tcp/127.0.0.1/9418) 2>/dev/null; do sleep 0.1; done
fetch missing_repository 'not exported' git://localhost/nixcfg

fetch missing_repository 'no such directory' /srv/absent
cp -r nixcfg theirs && chown -R nobody theirs
fetch missing_repository 'another owner' /srv/theirs
git init -q --object-format=sha256 sha256 && touch sha256/flake.nix && commit sha256
fetch missing_repository 'SHA-256 repository' /srv/sha256
git clone -q nixcfg deep && commit deep && git clone -q --depth=1 file:///srv/deep shallow
git init -q empty && fetch missing_repository 'shallow repository' /srv/shallow main:refs/remotes/origin/main empty
git init -q --template= small/clone
fetch disk_full 'full disk' /srv/nixcfg refs/heads/main small/clone

# submodule CAUSE TITLE URL COMMIT
submodule() {
  rm -rf super && git init -q super
  printf '[submodule "secrets"]\npath = secrets\nurl = %s\n' "$3" >super/.gitmodules
  git -C super update-index --add --cacheinfo "160000,$4,secrets"
  sample "$1" fetch "$2" git -C super -c protocol.file.allow="${allow:-always}" submodule update --init
}
tip=$(git -C nixcfg rev-parse HEAD)
submodule missing_submodule 'submodule commit not pushed' "$ssh_repo" "$(git -C deep rev-parse HEAD)"
submodule missing_repository 'submodule that is gone' /srv/absent "$tip"
submodule git_authentication 'private submodule' http://localhost/401/secrets "$tip"
allow=user submodule missing_submodule 'submodule at a local path' /srv/nixcfg "$tip"
rm super/.gitmodules && git -C super config --remove-section submodule.secrets
sample missing_submodule fetch 'repository added as a folder' git -C super submodule update --init

git init -q large && echo '*.png filter=lfs' >large/.gitattributes
printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 9\n' 1 >large/wall.png
commit large && rm large/wall.png
# lfs CAUSE TITLE URL
lfs() {
  sample "$1" fetch "$2" git -C large -c remote.origin.url="$3" -c lfs.transfer.maxRetries=1 \
    -c filter.lfs.process='git-lfs filter-process' -c filter.lfs.required=true checkout-index wall.png
}
lfs git_authentication 'LFS wants a token' http://localhost/401/nixcfg
lfs git_authentication 'LFS forbidden' http://localhost/403/nixcfg
lfs network 'LFS refused' http://localhost:1/nixcfg
lfs network 'LFS without DNS' http://forge.invalid/nixcfg
lfs network 'LFS server down' http://localhost/503/nixcfg
lfs certificate 'LFS of an unknown authority' https://localhost/404/nixcfg
lfs lfs_pointer 'LFS file not pushed' /srv/nixcfg
