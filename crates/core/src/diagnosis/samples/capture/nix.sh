# shellcheck shell=bash disable=SC2154,SC2016 # `run` sets the variables, and Nix expands its own.

echo "Captured from $(nix --version)."
# shellcheck source=/dev/null
source "$here/flake.sh"
zeros=0000000000000000000000000000000000000000000000000000000000000000
fine='run "web" "echo >$out" { }'

is_old() { [[ $(nix --version) == *' 2.8.'* ]]; }
# either CAUSE_IN_2.8 CAUSE_LATER, where the older Nix says too little to tell.
either() { if is_old; then echo "$1"; else echo "$2"; fi; }

# Faults of the commit.

evaluates evaluation_error 'syntax error' '{ a = 1 }'
evaluates evaluation_error 'undefined variable' pkgs.hello
evaluates evaluation_error 'missing attribute in an expression' '{ }.absent'
evaluates evaluation_error 'attribute defined twice' '{ a = 1; a = 2; }'
evaluates evaluation_error 'missing argument' '({ pkgs }: pkgs) { }'
evaluates evaluation_error 'unexpected argument' '({ }: 1) { pkgs = 1; }'
evaluates evaluation_error 'wrong type' '"port ${80}"'
evaluates evaluation_error 'thrown' 'throw "no such colour"'
evaluates evaluation_error 'misleading source and trace' \
  'builtins.trace "hash mismatch" { a = "no space left on device"; }.b'
evaluates infinite_recursion 'infinite recursion' 'let a = a; in a'
evaluates infinite_recursion 'endless function' 'let f = n: 1 + f n; in f 0'
evaluates failed_assertion 'assert' 'assert self ? absent; self'
evaluates failed_assertion 'assert that two are equal' 'assert 1 == 2; self'
evaluates failed_assertion 'failed assertions' \
  'run "web" (throw "\nFailed assertions:\n- The fileSystems option does not specify your root file system.") { }'
evaluates failed_assertion 'misleading assertion' \
  'throw "\nFailed assertions:\n- Without swap, this host runs out of memory."'
evaluates missing_file 'file not committed' 'import ./hardware.nix'
evaluates missing_file 'data not committed' 'builtins.readFile ./secrets/value'
evaluates missing_file 'source not committed' 'run "web" ":" { src = ./wallpaper.png; }'

evaluates impure_evaluation 'search path' 'import <nixpkgs> { }'
evaluates impure_evaluation 'absolute path' 'import /etc/nixos/hardware-configuration.nix'
evaluates impure_evaluation 'home path' 'import ~/secrets.nix'
evaluates impure_evaluation 'current system' 'builtins.currentSystem'
evaluates impure_evaluation 'current time' 'builtins.currentTime'
evaluates impure_evaluation 'tarball without a hash' 'import (fetchTarball "http://localhost/404/a.tar.gz")'
evaluates impure_evaluation 'repository without a commit' 'import (fetchGit "http://localhost/404/a")'
evaluates impure_evaluation 'unlocked flake' 'builtins.getFlake "git+http://localhost/404/a"'
evaluates impure_evaluation 'store path' "builtins.storePath \"/nix/store/${zeros::32}-tool\""

printf '\0GITCRYPT\0\x93\xf1\x07cipher' >flake/secrets.nix
evaluates "$(either evaluation_error encrypted_file)" 'git-crypt import' 'import ./secrets.nix'
evaluates encrypted_file 'git-crypt data' 'builtins.fromJSON (builtins.readFile ./secrets.nix)'
printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 9\n' $zeros >flake/large.nix
evaluates lfs_pointer 'LFS pointer' 'import ./large.nix'
host=mail evaluates missing_attribute 'no such host' self
query='&dir=nix' evaluates "$(either missing_file missing_flake)" 'no such directory' self
git -C flake mv flake.nix default.nix && commit flake
sample missing_flake evaluate 'no flake' evaluate

builds derivation_failed 'builder fails' 'run "web" "echo compiling; echo error: oops; exit 2" { }'
builds derivation_failed 'dependency fails' 'run "web" ": " { a = run "lib" "exit 1" { }; }'
builds derivation_failed 'misleading build log' \
  'run "web" "echo Failed to connect to localhost: Permission denied \\(publickey\\); exit 1" { }'
builds derivation_failed 'no output' 'run "web" ":" { }'
builds derivation_failed 'forbidden reference' \
  'let lib = run "lib" "echo >$out" { }; in run "web" "echo ${lib} >$out" { allowedReferences = [ ]; }'
evaluates derivation_failed 'import from a derivation that fails' 'import (run "web" "exit 1" { })'
builds hash_mismatch 'wrong hash' \
  "run \"source\" \"echo new >\$out\" { outputHashAlgo = \"sha256\"; outputHash = \"$zeros\"; }"
download() { echo "import <nix/fetchurl.nix> { url = \"$1/source.tar.gz\"; sha256 = \"$zeros\"; }"; }
builds missing_source 'source that is gone' "$(download http://localhost/404)"
builds network 'source server down' "$(download http://localhost/503)"

# Inputs.

# input CAUSE TITLE URL
input() { lock=--no-write-lock-file evaluates "$1" "$2" self "inputs.private.url = \"$3\";"; }

# locked CAUSE TITLE FIELDS: an input that was locked elsewhere.
locked() {
  local hash=sha256-AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=
  jq -n "{ version: 7, root: \"root\", nodes: { root: { inputs: { private: \"private\" } }, private: {
    original: ({ $3 } | del(.rev)), locked: { $3, narHash: \"$hash\" } } } }" >flake/flake.lock
  evaluates "$1" "$2" inputs.private.web "inputs.private = { $(jq -nr "{ $3 } | del(.rev) | to_entries[] | \"\(.key) = \(.value | tojson);\"" | xargs -d'\n') };"
  rm flake/flake.lock
}

evaluates lock_file_outdated 'stale lock' self 'inputs.private.url = "git+file:///srv/nixcfg";'
printf '{\n<<<<<<< HEAD\n' >flake/flake.lock && evaluates lock_file_outdated 'lock with a conflict' self
echo '{"version":99}' >flake/flake.lock && evaluates nix_too_old 'lock from a later Nix' self
echo '{"version":7,"root":"root","nodes":{"root":{"inputs":{"a":"a"}},"a":{
  "original":{"type":"git","url":"file:///srv/nixcfg"},"locked":{"type":"git","url":"file:///srv/nixcfg"}}}}' >flake/flake.lock
evaluates lock_file_outdated 'lock without a commit' inputs.a.web 'inputs.a.url = "git+file:///srv/nixcfg";'
rm flake/flake.lock
evaluates nix_too_old 'attribute of self' self 'inputs.self.submodules = true;'
evaluates lock_file_outdated 'input from the registry' self 'inputs.nixpkgs.url = "nixpkgs";'
use_ssh client no_hosts && input unknown_host_key 'input with an unknown host key' "git+$ssh_repo"
use_ssh stranger known_hosts && input git_authentication 'input with a wrong key' "git+$ssh_repo"
use_ssh client known_hosts && input missing_repository 'input that is gone' "git+$ssh_repo-typo"
input missing_input 'input whose branch is gone' "git+$ssh_repo?ref=old"
locked missing_input 'input whose commit is gone' "type: \"git\", url: \"$ssh_repo\", ref: \"main\", rev: \"1${zeros::39}\""
locked missing_input "input in its author's home" 'type: "path", path: "/home/me/secrets"'
locked missing_repository "repository in its author's home" "type: \"git\", url: \"file:///home/me/secrets\", rev: \"1${zeros::39}\""
input missing_input 'archive that is gone' http://localhost/404/private.tar.gz
input git_authentication 'input that wants a token' git+http://localhost/401/private
input git_authentication 'archive that wants a token' http://localhost/401/private.tar.gz
input git_authentication 'archive that is forbidden' http://localhost/403/private.tar.gz
input git_authentication 'private input on GitLab' http://localhost/404/api/v4/projects/private.tar.gz
input rate_limited 'rate limit' http://localhost/429/private.tar.gz
input rate_limited 'rate limit as GitHub words it' http://localhost/limit/private.tar.gz
input network 'archive server down' http://localhost/503/private.tar.gz
input network 'archive refused' http://localhost:1/private.tar.gz
input network 'archive server hangs up' http://localhost/private.tar.gz
input network 'archive server resets' http://localhost/reset/private.tar.gz
input network 'archive cut short' http://localhost/short/private.tar.gz
input network 'archive behind a login page' http://localhost/page/private.tar.gz
with 'stalled-download-timeout = 1' -- input network 'archive server silent' http://localhost/silent/private.tar.gz
input network 'no TLS at that port' https://localhost:80/private.tar.gz
input network 'archive without DNS' https://forge.invalid/private.tar.gz
input network 'input without DNS' git+https://forge.invalid/private
https_proxy=http://proxy.invalid input network 'proxy without DNS' https://forge.invalid/private.tar.gz
input certificate 'unknown authority' https://localhost/404/private.tar.gz
NIX_SSL_CERT_FILE=/srv/authority.crt input certificate 'clock behind' https://localhost:444/404/private.tar.gz
NIX_SSL_CERT_FILE=/srv/authority.crt input "$(either certificate clock)" 'clock ahead' https://localhost:445/404/private.tar.gz
input hash_mismatch 'input changed' \
  'path:/srv/nixcfg?narHash=sha256-AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA='

# Binary caches. This system can only be had from one.

cached='run "web" "test -e /srv/ci && echo cached >$out" { }'
nix key generate-secret --key-name cache-1 >cache.key
trusted="trusted-public-keys = $(nix key convert-secret-to-public <cache.key)"

# cache CAUSE TITLE URL [SETTING...]
cache() {
  local system
  write_flake "$2" "$cached" && touch ci
  system=$(build "$(evaluate 2>/dev/null)" 2>/dev/null) && rm ci
  nix copy --to 'file:///srv/cache?compression=none&secret-key=/srv/cache.key' "$system" 2>/dev/null
  nix-store --delete "$system" &>/dev/null
  rm -f .cache/nix/binary-cache-*
  builds "$1" "$2" "$cached" "substituters = $3" "$trusted" 'max-jobs = 0' "${@:4}"
}

cache cache_unavailable 'cache answers 502' http://localhost/502
cache cache_unavailable 'cache answers 502 about a path' http://localhost/narinfo-502
cache cache_unavailable 'cache answers 502 to the download' http://localhost/nar-502
cache cache_unavailable 'cache refused' http://localhost:1
cache cache_unavailable 'cache without DNS' http://cache.invalid
cache cache_unavailable 'cache silent' http://localhost/narinfo-silent 'stalled-download-timeout = 1'
cache cache_unavailable 'cache limits the rate' http://localhost/narinfo-429
cache cache_unavailable 'cache of an unknown authority' https://localhost/cache
cache cache_refused 'cache wants a login' http://localhost/401
cache cache_signature 'cache with an unknown key' http://localhost/cache 'trusted-public-keys ='
cache cache_damaged 'cache serves something else' http://localhost/nar-altered
cache cache_damaged 'cache has lost the download' http://localhost/nar-404
cache cache_damaged 'cache serves a web page' http://localhost/narinfo-page
cache cache_refused 'cache at another address' http://localhost/404
cache cache_unavailable 'cache answers 502, with fallback' http://localhost/narinfo-502 'fallback = true'
cache derivation_failed 'cache answers 502, and the builder fails' http://localhost/502 'max-jobs = 1'
down='substituters = http://localhost/502'
builds cache_unavailable 'cache answers 502, and the source is out of reach' "$(download https://forge.invalid)" "$down"
builds cache_unavailable 'cache answers 502, and the system is for another platform' \
  'run "web" ":" { system = "aarch64-darwin"; }' "$down"
with 'substituters = http://localhost/narinfo-502' -- evaluates cache_unavailable \
  'cache answers 502 in an evaluation' 'import (run "web" "echo {} >$out" { })'
with "$down" -- evaluates evaluation_error 'cache answers 502, and the commit is wrong' \
  '(import (run "web" "echo {} >$out" { })).absent'
builds hash_mismatch 'cache answers 502, and the hash is wrong' \
  "run \"source\" \"echo new >\$out\" { outputHashAlgo = \"sha256\"; outputHash = \"$zeros\"; }" "$down"

# Faults of the host.

builds no_builder 'another platform' 'run "web" ":" { system = "aarch64-darwin"; }'
builds no_builder 'missing feature' 'run "web" ":" { requiredSystemFeatures = [ "gpu" ]; }'
builds no_builder 'no local builds' "$fine" 'max-jobs = 0'
builds no_builder 'remote builder down' "$fine" 'max-jobs = 0' "builders = ssh://builder.invalid $(uname -m)-linux"
builds derivation_failed 'remote builder down, and the local one fails' 'run "web" "exit 1" { }' \
  "builders = ssh://builder.invalid $(uname -m)-linux"
builds build_timeout 'build too long' 'run "web" "sleep 60" { }' 'timeout = 1'
builds build_timeout 'build too quiet' 'run "web" "sleep 60" { }' 'max-silent-time = 1'
builds disk_full 'full disk' 'run "web" "head -c 1M /dev/zero >/srv/small/big" { }'
rm small/big
cp nixcfg/wallpaper flake/ && with 'store = /srv/small' -- evaluates disk_full 'full store' "$fine"
rm flake/wallpaper
builds out_of_memory 'builder killed' 'run "web" "kill -9 $$" { }'
builds out_of_memory 'child of the builder killed' 'run "web" "sh -c \"kill -9 \\$\\$\"; exit $?" { }'
builds out_of_memory 'builder without memory' 'run "web" "ulimit -v 50000; dd if=/dev/zero bs=1G count=1" { }'
builds killed 'builder ended' 'run "web" "kill $$" { }'
under='prlimit --as=2000000000' evaluates out_of_memory 'evaluator out of memory' \
  'builtins.length (builtins.genList toString 1000000000)'
slow='import (run "web" "sleep 60" { })'
under='timeout --foreground --preserve-status -s KILL 3' evaluates killed 'evaluator killed' "$slow"
under='timeout --foreground --preserve-status -s TERM 3' evaluates killed 'evaluator ended' "$slow"
# Nix 2.26 hangs instead.
is_old && under='prlimit --nofile=40' builds resource_limit 'too few file descriptors' \
  'run "web" ":" { parts = builtins.genList (n: run "part-${toString n}" "sleep 9" { }) 20; }' 'max-jobs = 20'
mkdir no-git && ln -s "$(command -v nix)" no-git/
under='env PATH=/srv/no-git' input missing_program 'no git' "git+$ssh_repo"

evaluates nix_settings 'feature that is off' 'run "web" ":" { __contentAddressed = true; outputHashMode = "recursive"; outputHashAlgo = "sha256"; }'
with 'allow-import-from-derivation = false' -- evaluates nix_settings 'no import from derivations' "$slow"
builds nix_settings 'no build users' "$fine" 'build-users-group = absent'
builds nix_settings 'needs no sandbox' 'run "web" ":" { __noChroot = true; }' 'sandbox = true'
# As in a container that may make no namespaces.
echo 'echo 0 | tee /proc/sys/user/max_{user,mnt,pid}_namespaces >/dev/null && exec "$@"' >confined
under='unshare --map-root-user bash /srv/confined' builds nix_settings 'no namespaces' "$fine" 'sandbox = true' 'sandbox-fallback = false'

NIX_REMOTE=daemon evaluates nix_daemon 'daemon not started' "$fine"
# start_daemon [SETTING...]
start_daemon() {
  rm -f /nix/var/nix/daemon-socket/socket
  with "$@" -- exec setsid nix daemon &>/dev/null &
  daemon=$!
  until [[ -S /nix/var/nix/daemon-socket/socket ]]; do sleep 0.1; done
}
kill_daemon() {
  kill -KILL "$daemon"
  wait "$daemon" 2>/dev/null || true
}
start_daemon 'allowed-users = nobody' 'trusted-users ='
NIX_REMOTE=daemon evaluates nix_daemon 'user not allowed' "$fine"
kill_daemon
NIX_REMOTE=daemon evaluates nix_daemon 'daemon dead' "$fine"
start_daemon
# The builder's parent is the daemon's worker for this connection.
NIX_REMOTE=daemon builds nix_daemon 'daemon dies in a build' 'run "web" "kill -9 $PPID" { }'
kill_daemon
rm /nix/var/nix/daemon-socket/socket

# The agent ends a step that stays silent, as `timeout` does here.
patience='timeout --foreground --preserve-status -s TERM 3'
under="flock /nix/var/nix/db/big-lock $patience" evaluates store_locked 'store locked' "$fine"
write_flake 'path locked' "$fine"
under="flock $(nix-store --query "$(evaluate 2>/dev/null)").lock $patience" builds store_locked 'path locked' "$fine"
{ echo 'begin exclusive;' && sleep 8; } | sqlite3 /nix/var/nix/db/db.sqlite &
until ! sqlite3 /nix/var/nix/db/db.sqlite 'begin exclusive' 2>/dev/null; do sleep 0.1; done
under=$patience evaluates store_locked 'database locked' "$fine"
wait $!

write_flake 'derivation lost' "$fine"
derivation=$(evaluate 2>/dev/null)
: >"$derivation" && sample store_damaged build 'derivation emptied' build "$derivation"
rm "$derivation" && sample store_damaged build 'derivation lost' build "$derivation"
sample store_damaged build 'derivation collected' build "/nix/store/${zeros::32}-web.drv"
for cache in .cache/nix/fetcher-cache-*.sqlite; do rm -f "$cache"-* && echo damaged-by-a-power-cut >"$cache"; done
evaluates store_damaged 'cache of fetches damaged' "$fine"
rm -r .cache/nix
mount --bind -o ro /nix /nix && evaluates not_writable 'read-only store' "$fine"
umount /nix
mkdir -p .cache/nix && mount --bind -o ro .cache .cache && evaluates not_writable 'read-only home' "$fine"
umount .cache && rmdir .cache/nix
chown nobody .cache && chmod 700 .cache
under='setpriv --bounding-set -dac_override,-dac_read_search' evaluates not_writable 'cache directory of another user' "$fine"
chown root .cache
rm -f /nix/var/nix/db/db.sqlite-* && dd if=/dev/urandom of=/nix/var/nix/db/db.sqlite bs=4k seek=1 count=20 conv=notrunc status=none
evaluates store_damaged 'database damaged' "$fine"
