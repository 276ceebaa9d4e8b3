# shellcheck shell=bash
# Runs named stages, times them, and sums them up. The stage NAME is the function stage_NAME.

readonly SKIPPED=77

begin_stages() {
  stages=$(mktemp -d)
  background=''
  : >"$stages/results"
  trap 'stop_background; rm -rf "$stages"' EXIT
}

# skip REASON: ends a stage that cannot run here. In CI that is a failure.
skip() {
  echo "cannot run here: $1"
  [[ ${CI-} == true ]] || exit $SKIPPED
  exit 1
}

# run_stage NAME [ARGUMENT...]: records how it went, and itself always succeeds.
run_stage() {
  local name=$1 began=$SECONDS status result
  printf '\n==== %s\n' "$name"
  # Under `if` or `||` the shell would ignore a failure in the middle of the stage.
  set +e
  (
    set -e
    "stage_$name" "${@:2}"
  )
  status=$?
  set -e
  case $status in
    0) result=ok ;;
    "$SKIPPED") result=skipped ;;
    *) result=FAILED ;;
  esac
  printf '%-8s %-12s %4d s\n' $result "$name" $((SECONDS - began)) | tee -a "$stages/results"
}

# in_background COMMAND...: runs it on the CPU time that the foreground leaves, and holds its
# output back until join_background. It gets a process group, so that all of it can be stopped.
in_background() {
  set -m
  {
    renice -n 10 -p $BASHPID >/dev/null
    "$@"
  } >"$stages/background.log" 2>&1 </dev/null &
  background=$!
  set +m
}

join_background() {
  [[ -n $background ]] || return 0
  wait "$background" || echo "FAILED   the stages in the background" >>"$stages/results"
  background=''
  cat "$stages/background.log"
}

stop_background() {
  [[ -z $background ]] || kill -- "-$background" 2>/dev/null || true
}

all_passed() {
  ! grep -q ^FAILED "$stages/results"
}

print_summary() {
  printf '\n==== summary\n'
  cat "$stages/results"
  printf '%-21s %4d s\n' 'in all' $SECONDS
}
