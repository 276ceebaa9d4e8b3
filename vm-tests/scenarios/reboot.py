"""Systems that need a reboot say so, and a reboot is verified."""

from harness import Fleet, Host, Json, until
from harness.waiting import PROMISED_RETURN


def reboot(host: Host) -> None:
    boot_id = host.boot_id()
    command = host.ask("reboot")
    host.machine.wait_for_shutdown()
    assert not command.view()["final"]
    host.power_on()
    command.ends("success", "goal_achieved", PROMISED_RETURN)
    assert host.boot_id() != boot_id
    assert not host.view()["reboot_needed"]


def is_staged(host: Host, system: str, running: str) -> None:
    activations = host.activations()
    host.ask("pull-switch").ends("partial", "reboot_required")
    host.is_on(running, profile=system)
    assert host.activations() == activations
    assert host.view()["reboot_needed"]


def run(fleet: Fleet) -> None:
    web, pinned = fleet.enrol("web", "pinned")

    with fleet.subtest("a host reboots only if its own configuration allows it"):
        assert pinned.refusal("reboot") == "reboot_not_allowed"

    with fleet.subtest("switch --boot changes nothing until the reboot"):
        fleet.push("second")
        web.ask("pull-switch", boot=True).ends("partial", "reboot_required")
        web.is_on("base", profile="second")
        assert web.activations() == []
        reboot(web)
        web.is_on("second")

    with fleet.subtest("new kernel parameters raise the flag, until they are taken back"):
        for system, is_raised in ("new-kernel-params", True), ("second", False):
            fleet.push(system)
            web.update()
            assert web.view()["reboot_needed"] == is_raised

    with fleet.subtest("a new initrd raises the flag, and the reboot clears it"):
        fleet.push("new-initrd")
        web.update()
        assert web.view()["reboot_needed"]
        reboot(web)
        web.is_on("new-initrd")

    with fleet.subtest("a switch inhibitor installs the system for the next boot"):
        fleet.push("inhibited")
        is_staged(web, "inhibited", running="new-initrd")

    with fleet.subtest("a rollout holds until that reboot"):
        rollout = f"/rollouts/{fleet.api.post('/rollouts', {'hosts': ['web']}, 201)['id']}"

        def counts() -> Json:
            return {state: n for state, n in fleet.api.get(rollout)["counts"].items() if n}

        until("the rollout to hold", counts, lambda it: it == {"held": 1})
        reboot(web)
        until("the host to pass", counts, lambda it: it == {"passed": 1})
        web.is_on("inhibited")
        assert web.view()["standing"] == "current"

    with fleet.subtest("so does exit 100, and nothing is tried again"):
        fleet.push("new-init")
        is_staged(pinned, "new-init", running="base")
        pinned.machine.shutdown()
        pinned.power_on()
        pinned.wait_until("current", lambda view: view["standing"] == "current")
        pinned.is_on("new-init")
        assert not pinned.view()["reboot_needed"]
        assert [it["command"] for it in pinned.history()] == ["pull-switch", "reboot"]
