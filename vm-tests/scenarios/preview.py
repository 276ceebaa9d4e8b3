"""A build tells what a switch would do, and pre-flight checks stop one that would do harm."""

from harness import Fleet, Host, Json, until
from harness.waiting import PATIENCE

APP_PID = "systemctl show --value --property MainPID app"


def stopped_before_activation(host: Host, cause: str) -> Json:
    activations = host.activations()
    verdict = host.ask("pull-switch").ends("partial", "partial_git_only")
    assert verdict["cause"] == cause and verdict["hint"], verdict
    assert host.activations() == activations
    host.is_on("new-services")
    return verdict


def run(fleet: Fleet) -> None:
    (web,) = fleet.enrol("web")

    with fleet.subtest("a build names the units that would restart, and touches none"):
        app = web.sh(APP_PID)
        fleet.push("new-services")
        preview = web.ask("build").ends("success", "goal_achieved")
        units = preview["diff"]["units"]
        assert "app.service" in units["restart"] + units["start"], units
        assert not any("nixfleet-agent.service" in names for names in units.values()), units
        assert not preview["diff"]["reboot_needed"]
        web.is_on("base")
        assert web.activations() == []
        assert web.sh(APP_PID) == app

    with fleet.subtest("the switch that follows activates exactly that system, and keeps its diff"):
        switch = web.ask("switch").ends("success", "goal_achieved")
        assert web.running_system() == preview["system"]
        assert switch["diff"]["added"] == preview["diff"]["added"] != [], switch["diff"]
        assert web.sh(APP_PID) != app

    with fleet.subtest("a build tells that a reboot will be needed"):
        fleet.push("new-initrd")
        assert web.ask("build").ends("success", "goal_achieved")["diff"]["reboot_needed"]
        assert not web.view()["reboot_needed"]

    with fleet.subtest("a full /boot stops the switch"):
        web.sh("mkdir -p /boot; mount -t tmpfs -o size=1M full /boot")
        assert "/boot" in stopped_before_activation(web, "disk_full")["message"]
        web.sh("umount /boot")

    with fleet.subtest("so does the system's own pre-switch check"):
        fleet.push("failing-check")
        verdict = stopped_before_activation(web, "pre_switch_check")
        assert "needs a migration" in "\n".join(verdict["error_lines"]), verdict

    with fleet.subtest("so does a system without an agent, unless it is forced"):
        fleet.push("no-agent")
        stopped_before_activation(web, "removes_agent")
        web.ask("switch", force=True)
        web.machine.wait_until_succeeds("grep -x no-agent /etc/fleet-test/system", PATIENCE)
        until("the job to end", web.job_units, lambda units: not units)
        web.is_on("no-agent")
