"""What fails in a user's service manager counts as a failed unit, and no more."""

from harness import Fleet
from harness.verdicts import blames, is_still_sick


def run(fleet: Fleet) -> None:
    web, lenient = fleet.enrol("web", "lenient")
    fleet.push("user-unit")
    for host in (web, lenient):
        host.let_alice_linger()
        host.update()

    with fleet.subtest("a user's unit that newly fails is named, and the system is kept"):
        fleet.push("failing-user-unit")
        verdict = web.ask("pull-switch").ends("partial", "units_failed")
        blames(verdict, "alice/sync.service", "no such folder")
        web.is_on("failing-user-unit")

    with fleet.subtest("it may be ignored, even by a guard that judges units"):
        lenient.update()

    with fleet.subtest("the host is unhealthy for as long as it fails"):
        fleet.push("still-failing-user-unit")
        is_still_sick(web.ask("pull-switch").ends("partial", "unhealthy"), "alice/sync.service")

    with fleet.subtest("a lingering user whose manager was stopped does not count"):
        fleet.push("second")
        lenient.sh("systemctl stop user@$(id -u alice)")
        switch = lenient.ask("pull-switch")
        switch.ends("success", "goal_achieved")
        assert "user activation for alice failed" in switch.output()
        assert lenient.view()["blamed_commit"] is None
