"""A host with no git and 256 MiB goes from a push to a verified switch, through a binary cache."""

from harness import Command, Fleet, Host, Publisher


def finds(host: Host, program: str) -> bool:
    """Whether it is on the PATH that the running agent has."""
    path = host.sh(rf"tr '\0' '\n' </proc/{host.agent_pid()}/environ | sed -n 's/^PATH=//p'")
    return host.machine.execute(f"PATH={path}; command -v {program}")[0] == 0


def can_hold(host: Host, mebibytes: int) -> bool:
    fill = f"dd if=/dev/zero of=/dev/null bs={mebibytes}M count=1 iflag=fullblock"
    return host.machine.execute(f"systemd-run --quiet --wait --collect {fill}")[0] == 0


def derivations(host: Host) -> str:
    """Every evaluation of a new system leaves some."""
    return host.sh("find /nix/store -maxdepth 1 -name '*.drv' | sort")


def follows(board: Host, commit: str) -> None:
    board.wait_until(
        f"current at {commit}",
        lambda view: (
            view["running_commit"] == commit
            and view["standing"] == "current"
            and (view["command"] or {}).get("final", True)
        ),
    )


def run(fleet: Fleet) -> None:
    (board,) = fleet.enrol("board")
    had = derivations(board)
    publisher = Publisher(fleet, board)

    with fleet.subtest("the host has no git, and its first system is the one that is published"):
        assert finds(board, "nix") and not finds(board, "git")
        view = board.wait_until("published for", lambda view: view["published"])
        assert (view["source"], view["published"]["unchanged"]) == ("manifest", True), view
        follows(board, view["published"]["commit"])
        assert board.activations() == []

    with fleet.subtest("a push is all that it takes, for a new agent too"):
        commit = fleet.push("new-agent")
        follows(board, commit)
        switch = Command(fleet.api, f"/commands/{board.history()[0]['id']}")
        switch.ends("success", "goal_achieved_with_agent")
        board.is_on("new-agent")
        board.activated_once("new-agent")
        assert board.running_agent() == board.expected_agent()
        assert board.running_system() == board.view()["published"]["system"]
        assert "http://server:5000" in switch.output()
        assert publisher.cache.name in board.sh(f"nix path-info --sigs {board.running_system()}")

    with fleet.subtest("a commit that does not evaluate is published as its error"):
        commit = fleet.push("no-such-system")
        (error,) = publisher.published(commit)["errors"]
        assert error["hosts"] == ["board"] and "no-such-system" in error["message"], error
        board.wait_until("told of it", lambda view: (view["published"] or {}).get("error"))
        board.is_on("new-agent")

    with fleet.subtest("the publisher goes on to the fix, and the host follows"):
        follows(board, fleet.push("second"))
        board.is_on("second")
        assert publisher.restarts() == 0

    with fleet.subtest("all that took no evaluation, and the limit on memory is real"):
        assert derivations(board) == had
        assert not finds(board, "git")
        assert can_hold(board, 32) and not can_hold(board, 256)
