"""A rollout reboots a group of three, one at a time."""

from harness import Fleet, until
from harness.waiting import PROMISED_RETURN


def run(fleet: Fleet) -> None:
    hosts = fleet.enrol("db1", "db2", "db3")
    boot_ids = [host.boot_id() for host in hosts]
    fleet.push("new-initrd")
    status, printed = fleet.cli("rollout start --tag db --canaries 0 --reboot if-needed --detach")
    assert status == 0, printed
    rollout = f"/rollouts/{fleet.api.get('/rollouts')['items'][0]['id']}"

    for turn, host in enumerate(hosts):
        with fleet.subtest(f"{host.name} reboots while the others stay in service"):
            host.machine.wait_for_shutdown()
            if host is not hosts[-1]:
                until(
                    "the rest to wait for their group",
                    lambda: fleet.api.get(rollout),
                    lambda it: (it["waiting"] or {}).get("for") == "group",
                )
            for place, other in enumerate(hosts):
                if other is not host:
                    view = other.view()
                    assert view["online"] and (view["command"] or {}).get("final", True), view
                    assert (other.boot_id() != boot_ids[place]) == (place < turn)
            host.power_on()

    with fleet.subtest("all three pass, and need no more reboots"):
        done = until(
            "the rollout's end",
            lambda: fleet.api.get(rollout),
            lambda it: it["state"] != "running",
            PROMISED_RETURN,
        )
        assert (done["state"], done["counts"]) == ("completed", {"passed": 3}), done
        for host in hosts:
            host.is_on("new-initrd")
            assert not host.view()["reboot_needed"]
            assert [it["command"] for it in host.history()] == ["reboot", "pull-switch"]
