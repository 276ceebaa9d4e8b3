"""A host is watched between switches, and a trial is never what it boots."""

from harness import Fleet, Host
from harness.verdicts import explains


def turns(host: Host, status: str, words: str) -> None:
    expected = {"status": status, "message": words}
    host.wait_until(words, lambda view: view["online"] and view["health"] == expected)


def run(fleet: Fleet) -> None:
    (web,) = fleet.enrol("web")

    with fleet.subtest("a unit that failed before the switch does not count"):
        unit = r"[Service]\nType=oneshot\nExecStart=false\n"
        web.sh(f"printf '{unit}' >/run/systemd/system/old.service")
        web.sh("! systemctl start old")
        fleet.push("new-services")
        web.update()
        web.sh("! systemctl start old")

    with fleet.subtest("one that dies later does, also to the next agent, until it is mended"):
        web.sh("systemctl kill --signal=KILL worker")
        turns(web, "error", "worker.service has failed")
        pid = web.agent_pid()
        web.sh("systemctl restart nixfleet-agent")
        web.wait_for_agent_after(pid)
        assert web.view()["standing"] == "failing"
        web.sh("systemctl start worker")
        turns(web, "ok", "1 check passes")

    with fleet.subtest("the guard undoes a trial that breaks a check of a unit"):
        fleet.push("no-app", branch="try/a")
        verdict = web.ask("try", branch="try/a").ends("rolled_back", "unhealthy")
        explains(verdict, "check_failed", "the check app fails: app.service is inactive")
        web.is_on("new-services")

    with fleet.subtest("what only a reboot can apply is not tried"):
        fleet.push("inhibited", branch="try/a")
        verdict = web.ask("try", branch="try/a").ends("failed", "exit_nonzero")
        explains(verdict, "needs_reboot", "a reboot ends a trial")

    with fleet.subtest("a reboot ends a trial"):
        deployed = web.view()["running_commit"]
        tried = fleet.push("second", branch="try/a")
        web.ask("try", branch="try/a").ends("success", "goal_achieved")
        web.is_on("second", profile="new-services")
        assert web.boot_loader_default() == "new-services"
        words = f"runs {tried[:7]} on trial; a reboot starts {deployed[:7]}"
        assert web.view()["system"]["message"] == words, web.view()["system"]
        web.cut_power()
        web.wait_until("back", lambda view: view["running_commit"] == deployed)
        web.is_on("new-services")

    with fleet.subtest("once merged, it is installed for boot and not activated again"):
        web.ask("try", branch="try/a").ends("success", "goal_achieved")
        activations = web.activations()
        fleet.server.succeed("git -C /srv/git/fleet.git branch --force main try/a")
        web.wait_until("current", lambda view: view["system"]["message"] == f"runs {tried[:7]}")
        web.is_on("second")
        assert (web.boot_loader_default(), web.activations()) == ("second", activations)
