"""The dashboard updates the machine that it runs on."""

from harness import Fleet, until

DASHBOARD_PID = "systemctl show --value --property MainPID nixfleet-dashboard"


def run(fleet: Fleet) -> None:
    server, web = fleet.enrol("server", "web")

    with fleet.subtest("a switch that restarts the dashboard succeeds"):
        pid = server.sh(DASHBOARD_PID)
        fleet.push("new-dashboard")
        switch = server.ask("pull-switch")
        switch.ends("success", "goal_achieved_with_agent")
        assert server.sh(DASHBOARD_PID) != pid
        server.is_on("new-dashboard")
        server.activated_once("new-dashboard")
        assert switch.output().count("activating the configuration") == 1
        web.comes_back()

    with fleet.subtest("a rollout leaves the dashboard's host until last"):
        fleet.push("second")
        rollout = fleet.api.post("/rollouts", {"hosts": ["*"], "canaries": 1}, 201)
        done = until(
            "the rollout to end",
            lambda: fleet.api.get(f"/rollouts/{rollout['id']}"),
            lambda view: view["state"] != "running",
        )
        assert done["state"] == "completed", done
        waves = {member["host"]: member["wave"] for member in done["members"]}
        assert waves["web"] < waves["server"], waves
        server.is_on("second")
        web.is_on("second")
