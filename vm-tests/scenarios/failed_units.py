"""When activation exits 4, only the units that this switch broke count."""

from harness import Fleet
from harness.verdicts import blames, is_still_sick


def run(fleet: Fleet) -> None:
    web, strict = fleet.enrol("web", "strict")
    fleet.push("failing-unit")

    with fleet.subtest("a unit that newly fails is named, with its last log lines"):
        verdict = web.ask("pull-switch").ends("partial", "units_failed")
        blames(verdict, "legacy.service", "broken since long ago")
        web.is_on("failing-unit")

    with fleet.subtest("a rollout does not pass that host as already current"):
        status, said = fleet.cli("rollout start web")
        assert status == 1 and "the canary web failed" in said and "legacy.service" in said, said

    with fleet.subtest("a host can choose to roll back for it"):
        verdict = strict.ask("pull-switch").ends("rolled_back", "units_failed")
        blames(verdict, "legacy.service", "broken since long ago")
        strict.is_on("base")

    with fleet.subtest("a later switch is not blamed for it, and is not green either"):
        fleet.push("still-failing-unit")
        switch = web.ask("pull-switch")
        is_still_sick(switch.ends("partial", "unhealthy"), "legacy.service")
        assert "the following units failed: legacy.service" in switch.output()

    with fleet.subtest("a unit on the ignore list does not count"):
        fleet.push("failing-ignored-unit")
        is_still_sick(web.ask("pull-switch").ends("partial", "unhealthy"), "legacy.service")
        web.sh("systemctl is-failed flaky-backup")

    with fleet.subtest("an old failure does not hide a new one"):
        fleet.push("another-failing-unit")
        verdict = web.ask("pull-switch").ends("partial", "units_failed")
        blames(verdict, "shop.service", "cannot bind to port 443")

    with fleet.subtest("the host is healthy again once those units are gone"):
        fleet.push("base")
        web.update()
