"""Rollouts over five hosts: a bad commit stops at the canary, and a good one reaches them all."""

from harness import Fleet, Json, until

PLAN = {"hosts": ["web*"], "canaries": 1, "canary_hosts": ["web1"], "wave_size": 2}


def members(rollout: Json) -> list[str]:
    return [member["state"] for member in sorted(rollout["members"], key=lambda it: it["host"])]


def run(fleet: Fleet) -> None:
    hosts = fleet.enrol("web1", "web2", "web3", "web4", "web5")
    canary, *others = hosts

    def start_rollout() -> str:
        return f"/rollouts/{fleet.api.post('/rollouts', PLAN, 201)['id']}"

    def settled(path: str) -> Json:
        return until(
            "the rollout to settle",
            lambda: fleet.api.get(path),
            lambda view: view["state"] != "running",
        )

    with fleet.subtest("a bad commit stops at the canary and never touches the other four"):
        bad_commit = fleet.push("undecryptable-secret")
        path = start_rollout()
        rollout = settled(path)
        assert (rollout["state"], rollout["commit"]) == ("halted", bad_commit), rollout
        assert members(rollout)[0] == "failed", rollout
        assert canary.history()[0]["state"] == "rolled_back"
        canary.is_on("base")
        fleet.api.post(f"{path}/actions", {"action": "cancel"}, 200)
        for host in others:
            assert host.history() == []
            assert host.activations() == []

    *online, offline = hosts
    with fleet.subtest("a good rollout outlasts a dashboard restart, and one host being offline"):
        offline.machine.shutdown()
        offline.wait_until("offline", lambda view: not view["online"])
        halfway = others[0]
        halfway.hold_activation()
        fleet.push("second")
        path = start_rollout()
        halfway.wait_until_activating("second")
        fleet.restart_dashboard()
        halfway.release_activation()

        rollout = settled(path)
        assert rollout["state"] == "completed", rollout
        assert members(rollout) == ["passed"] * 4 + ["waiting"], rollout
        for host in online:
            host.is_on("second")

    with fleet.subtest("the offline host catches up when it returns"):
        offline.power_on()
        until("all to pass", lambda: members(fleet.api.get(path)), lambda it: it == ["passed"] * 5)
        for host in hosts:
            host.is_on("second")
            host.activated_once("second")
            assert host.view()["standing"] == "current", host.view()
