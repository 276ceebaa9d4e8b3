"""A unit that a target requires is judged like any other, and the target is not blamed for it."""

from harness import Fleet
from harness.verdicts import blames, explains, failed_units, is_still_sick


def run(fleet: Fleet) -> None:
    web, lenient = fleet.enrol("web", "lenient")
    fleet.push("required-unit")

    with fleet.subtest("it is named when it newly fails"):
        verdict = web.ask("pull-switch").ends("partial", "units_failed")
        blames(verdict, "database.service", "the schema is too new")

    with fleet.subtest("it may be ignored"):
        lenient.update()
        lenient.sh("systemctl is-failed database")

    with fleet.subtest("the host is unhealthy for as long as it fails"):
        fleet.push("still-required-unit")
        is_still_sick(web.ask("pull-switch").ends("partial", "unhealthy"), "database.service")

    with fleet.subtest("units that cannot start count, although NixOS names none of them"):
        fleet.push("held-up-units")
        verdict = lenient.ask("pull-switch").ends("partial", "units_failed")
        assert failed_units(verdict) == ["shop.service", "typo.service"], verdict
        assert lenient.view()["health_report"]["failed_units"] == failed_units(verdict)

    with fleet.subtest("a target that systemd refuses to start fails the activation"):
        fleet.push("met-requirement")
        web.update()
        fleet.push("missing-requirement")
        verdict = web.ask("pull-switch").ends("rolled_back", "activation_failed")
        explains(verdict, "target_refused", "t-absent.service")
        web.is_on("met-requirement")

    with fleet.subtest("what a new target lacks is named, although NixOS reports no error"):
        verdict = lenient.ask("pull-switch").ends("partial", "units_failed")
        assert failed_units(verdict) == ["t-absent.service"], verdict

    with fleet.subtest("a new service counts that is not started because its target is down"):
        fleet.push("required-unit-that-runs")
        lenient.update()
        fleet.push("required-unit")
        lenient.update()
        lenient.sh("! systemctl is-active multi-user.target")
        fleet.push("beside-required-unit")
        verdict = lenient.ask("pull-switch").ends("partial", "units_failed")
        assert failed_units(verdict) == ["shop.service"], verdict
