"""A switch restarts the agent through exit 101, and is green only once that is verified."""

from harness import Fleet

RECORD_EXITS = """\
[Service]
ExecStopPost=/bin/sh -c 'echo $$EXIT_STATUS $$SERVICE_RESULT >>/run/agent-exits'
"""


def run(fleet: Fleet) -> None:
    (web,) = fleet.enrol("web")
    first_agent = web.running_agent()
    web.extend_agent_unit(RECORD_EXITS)

    with fleet.subtest("a change of configuration succeeds, and keeps the agent's binary"):
        pid = web.agent_pid()
        commit = fleet.push("second")
        status, output = fleet.cli("pull-switch web")
        assert status == 0, output
        assert web.history()[0]["code"] == "goal_achieved"
        web.is_on("second")
        web.activated_once("second")
        assert web.agent_pid() != pid
        assert web.running_agent() == first_agent
        view = web.view()
        assert (view["commit"], view["running_system"]) == (commit, web.running_system()), view
        assert view["standing"] == "current", view

    with fleet.subtest("a new agent takes over, and is verified"):
        before = web.view()["identity"]
        fleet.push("new-agent")
        web.update("goal_achieved_with_agent")
        web.is_on("new-agent")
        assert web.running_agent() == web.expected_agent() != first_agent
        after = web.view()["identity"]
        assert after["store_path"] == web.running_agent()
        assert after["source_commit"] != before["source_commit"]
        assert web.sh(f"sha256sum /proc/{web.agent_pid()}/exe").split()[0] == after["binary_hash"]

    with fleet.subtest("each time the agent left by exit 101, which systemd took as clean"):
        assert web.sh("cat /run/agent-exits").splitlines() == ["101 success"] * 2

    with fleet.subtest("there is nothing more to do"):
        assert web.refusal("pull-switch") == "already_current"

    with fleet.subtest("a rollback brings back the previous system and its agent"):
        web.ask("rollback").ends("success", "goal_achieved_with_agent")
        web.is_on("second")
        assert web.running_agent() == first_agent

    with fleet.subtest("systemd never gives up on an agent that restarts in quick succession"):
        for _ in range(6):
            pid = web.agent_pid()
            assert web.ask("restart-agent").verdict()["state"] == "success"
            assert web.agent_pid() not in (0, pid)
