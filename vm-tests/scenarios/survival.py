"""An activation outlives the agent that started it, under systemd and under launchd's rules."""

from harness import Fleet, Host
from harness.driver import write_file
from harness.host import ACTIVATION_LOCK

# A stand-in for launchd: the job gets a session of its own and none of systemd's variables, its
# process group dies with it, and it is kept alive.
LAUNCHD = """\
#!/bin/sh
while true; do
  agent=$(jq -r .store_path /etc/nixfleet/expected-agent.json)/bin/nixfleet-agent
  setsid env -i PATH="$PATH" HOME=/root "$agent" --config /etc/nixfleet/agent.toml &
  echo $! >/run/launchd-job.pid
  wait $!
  env kill -KILL -- -$! 2>/dev/null
  sleep 1
done
"""


def activation_is_alive(host: Host) -> None:
    status, _ = host.machine.execute(f"flock --nonblock {ACTIVATION_LOCK} true")
    assert status == 1, "the activation died with the agent"


def run(fleet: Fleet) -> None:
    (web,) = fleet.enrol("web")

    with fleet.subtest("the agent's systemd unit is stopped in mid-activation"):
        fleet.push("second")
        switch = web.switch_halfway("second")
        web.sh("systemctl stop nixfleet-agent")
        activation_is_alive(web)
        web.release_activation()
        switch.ends("success", "goal_achieved")
        web.is_on("second")
        web.activated_once("second")

    with fleet.subtest("the agent's process group is killed in mid-activation"):
        web.disable_agent_unit()
        write_file(web.machine, "/run/launchd", LAUNCHD)
        web.sh("systemd-run --unit=launchd --setenv=PATH /bin/sh /run/launchd")
        web.wait_online()

        fleet.push("new-agent")
        switch = web.switch_halfway("new-agent")
        assert web.job_units() == [], "only the runner's own session may protect it here"
        group = web.sh("cat /run/launchd-job.pid")
        web.sh(f"kill -KILL -- -{group}")
        web.machine.wait_until_fails(f"pgrep --pgroup {group}", 60)
        activation_is_alive(web)
        web.release_activation()
        switch.ends("success", "goal_achieved_with_agent")
        web.is_on("new-agent")
        web.activated_once("new-agent")
