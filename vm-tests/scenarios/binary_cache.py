"""Hosts take a prebuilt system from a binary cache, and build none of it."""

import json

from harness import Cache, Fleet, Host


def built_here(host: Host, system: str) -> set[str]:
    """Nix marks what it has built itself as `ultimate`."""
    closure = json.loads(host.sh(f"nix path-info --json --recursive {system}"))
    return {path for path, info in closure.items() if info.get("ultimate")}


def run(fleet: Fleet) -> None:
    web, board = fleet.enrol("web", "board")
    cache = Cache(fleet)
    cache.serve(web)
    cache.serve(board, "max-jobs = 0")

    with fleet.subtest("both hosts download the new system, its agent included"):
        fleet.push("new-agent")
        for host in (web, board):
            had = built_here(host, host.running_system())
            system = cache.build(host)
            host.machine.fail(f"nix-store --check-validity {system}")
            switch = host.ask("pull-switch")
            switch.ends("success", "goal_achieved_with_agent")
            assert host.running_system() == system
            assert built_here(host, system) <= had
            assert cache.name in host.sh(f"nix path-info --sigs {host.running_agent()}")
            assert "http://server:5000" in switch.output()

    fleet.push("second")

    with fleet.subtest("what the cache lacks, a host builds"):
        system = web.update("goal_achieved_with_agent")["system"]
        assert system in built_here(web, system)

    with fleet.subtest("unless it must not build, and then it stays as it is"):
        verdict = board.ask("pull-switch").ends("partial", "partial_git_only")
        assert verdict["error_lines"], verdict
        board.is_on("new-agent")
        cache.build(board)
        board.update("goal_achieved_with_agent")
        board.is_on("second")
