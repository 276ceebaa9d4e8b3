"""What a person changes on a host is noticed, and either put right or respected."""

import json

from harness import Fleet, Host
from harness.host import PROFILE


def activate_by_hand(host: Host, system: str) -> None:
    pid = host.agent_pid()
    host.sh(f"{system}/bin/switch-to-configuration test")
    host.wait_for_agent_after(pid)


def drift_is_shown_and_mended(host: Host) -> None:
    view = host.wait_until("outdated", lambda view: view["system"]["status"] == "outdated")
    assert view["running_system"] == host.running_system(), view
    host.ask("switch").ends("success", "goal_achieved")
    host.is_on("third")


def run(fleet: Fleet) -> None:
    (web,) = fleet.enrol("web")
    fleet.push("second")
    second = web.update()["system"]
    fleet.push("third")
    web.update()

    with fleet.subtest("the system is live, but the boot profile is another"):
        web.sh(f"nix-env --profile {PROFILE} --set {second}")
        web.is_on("third", profile="second")
        drift_is_shown_and_mended(web)

    with fleet.subtest("the boot profile is right, but another system is live"):
        activate_by_hand(web, second)
        web.is_on("second", profile="third")
        drift_is_shown_and_mended(web)

    with fleet.subtest("a specialisation counts as its parent"):
        fleet.push("specialised")
        parent = web.update()["system"]
        activate_by_hand(web, f"{parent}/specialisation/docked")
        view = web.view()
        assert view["specialisation"] == {"name": "docked", "parent": parent}, view
        assert view["system"]["status"] == "ok", view

    with fleet.subtest("and is kept across a switch"):
        fleet.push("specialised-again")
        web.update()
        web.is_on("specialised-again-docked", profile="specialised-again")

    with fleet.subtest("a new hostname does not make a new host"):
        pid = web.agent_pid()
        web.sh("hostname renamed; systemctl restart nixfleet-agent")
        web.wait_for_agent_after(pid)
        fleet.push("second")
        web.update()
        web.is_on("second")
        assert [host["name"] for host in json.loads(fleet.api.text("/hosts"))] == ["web"]
