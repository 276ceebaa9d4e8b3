"""A job's transient unit tells whether it lives, and a kill leaves nothing of it."""

from harness import Command, Fleet, Host, until
from harness.waiting import PATIENCE

# One child ignores SIGTERM, and has also left the job's session and lost its parent.
STUBBORN_TEST = """\
#!/bin/sh
(setsid sh -c 'trap "" TERM; exec sleep 86401' &)
exec sleep 86400
"""
CHILDREN = "pgrep --count --full '^sleep 8640[01]'"


def start_stubborn_test(host: Host) -> Command:
    test = host.ask("test")
    host.machine.wait_until_succeeds(f"{CHILDREN} | grep -x 2", PATIENCE)
    return test


def nothing_is_left(host: Host, command: Command) -> None:
    host.machine.fail(CHILDREN)
    until("the job's unit to go", host.job_units, lambda units: not units)
    assert not command.is_running()


def run(fleet: Fleet) -> None:
    (web,) = fleet.enrol("web")
    fleet.push("second", {"hosts/web/tests/stubborn.sh": STUBBORN_TEST})
    web.update()

    with fleet.subtest("a job lives on in its own unit while the agent restarts"):
        test = start_stubborn_test(web)
        pid = web.agent_pid()
        web.sh("systemctl restart nixfleet-agent")
        web.wait_for_agent_after(pid)
        assert len(web.job_units()) == 1
        assert test.is_running()

    with fleet.subtest("the new agent kills its whole process tree"):
        test.act("kill")
        test.ends("killed", "killed")
        nothing_is_left(web, test)

    with fleet.subtest("a job whose unit is killed behind the agent's back ends as interrupted"):
        test = start_stubborn_test(web)
        (unit,) = web.job_units()
        web.sh(f"systemctl kill --signal=KILL {unit}")
        test.ends("failed", "interrupted")
        nothing_is_left(web, test)

    with fleet.subtest("a job that cannot be given a unit of its own is refused"):
        systemd_run = web.sh("readlink -f $(command -v systemd-run)")
        web.sh(f"mount --bind /dev/null {systemd_run}")
        verdict = web.ask("test").ends("failed", "exit_nonzero")
        assert verdict["cause"] == "launch_failed", verdict
        web.machine.fail(CHILDREN)
        web.sh(f"umount {systemd_run}")

    with fleet.subtest("killing an activation needs force, and the guard still goes back"):
        fleet.push("third")
        switch = web.switch_halfway("third")
        until("the dashboard to know", switch.view, lambda view: view["kill_needs_force"])
        switch.act("kill", expect=409)
        switch.act("kill", force=True)
        web.wait_until_activating("second")
        web.release_activation()
        switch.ends("killed", "killed")
        assert "end third" not in web.activations()
        web.is_on("second")
