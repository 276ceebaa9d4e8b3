"""A binary cache serves an old build of the agent under the new agent's store path."""

from harness import Cache, Fleet


def run(fleet: Fleet) -> None:
    (web,) = fleet.enrol("web")
    old = web.view()["identity"]
    cache = Cache(fleet)
    cache.serve(web)

    fleet.push("new-agent")
    system = cache.build(web)
    new_path = fleet.server.succeed(
        f"jq -r .store_path {system}/etc/nixfleet/expected-agent.json"
    ).strip()
    cache.poison(new_path, contents_of=old["store_path"])

    with fleet.subtest("the switch works as far as Nix can tell, and is not green"):
        verdict = web.ask("pull-switch").ends("stale_binary", "stale_binary_detected")
        web.is_on("new-agent")
        assert web.running_agent() == new_path
        view = web.view()
        assert view["identity"]["binary_hash"] == old["binary_hash"], view
        assert view["agent"]["status"] == "outdated", view
        assert f"nix store repair {new_path}" in verdict["hint"], verdict["hint"]

    with fleet.subtest("following the hint puts it right"):
        cache.mend(new_path)
        web.sh(f"nix store repair {new_path}")
        web.ask("switch").ends("success", "goal_achieved_with_agent")
        view = web.view()
        assert view["identity"]["binary_hash"] != old["binary_hash"], view
        assert view["standing"] == "current", view
