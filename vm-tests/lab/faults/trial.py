"""One switch, its fault, and what can be seen afterwards."""

import shlex
import time
from contextlib import suppress
from datetime import UTC, datetime

from harness import Command, Fleet, Host, Json, until
from harness.host import ACTIVATIONS, PROFILE
from harness.waiting import PATIENCE
from lab.container import Container
from lab.faults.judge import Evidence, HostState
from lab.faults.plan import Change, Landmark, Plan
from lab.faults.strike import strike

NAME = "etc/fleet-test/system"


def gather(fleet: Fleet, machine: Container, plan: Plan) -> Evidence:
    host = fleet.host(machine.name)
    before = _look_at(host)
    system = _system_for(plan.change, before.running)
    host.sh(f"install -D /dev/null {ACTIVATIONS}")
    fleet.push(system)

    command = host.ask("pull-switch")
    _await_landmark(host, plan.landmark, new=system, old=before.running)
    time.sleep(plan.delay)
    struck_at = datetime.now(UTC)
    struck = strike(fleet, host, plan)
    outage = (datetime.now(UTC) - struck_at).total_seconds()

    view = _await_verdict(command, machine)
    after, shown = _look_at(host), host.view()["running_system"]
    came_back = False
    if view["final"]:
        with suppress(AssertionError):
            host.comes_back()
            came_back = True
    ended_first = view["final"] and datetime.fromisoformat(view["finished_at"]) < struck_at
    return Evidence(
        plan,
        system,
        hit=struck and not ended_first,
        outage=outage,
        view=view,
        output=command.output(),
        shown=shown,
        before=before,
        after=after,
        later=_look_at(host),
        record=host.activations(),
        came_back=came_back,
    )


def _system_for(change: Change, running: str) -> str:
    """Two good systems have each agent, so there is always one that differs only as wanted."""
    agent = "next" if running.startswith("next") else "current"
    match change:
        case Change.CONFIGURATION:
            return f"{agent}-b" if running == f"{agent}-a" else f"{agent}-a"
        case Change.AGENT:
            return "current-a" if agent == "next" else "next-a"
        case Change.BROKEN_ACTIVATION:
            return "next-broken"
        case Change.CLOSED_FIREWALL:
            return "current-closed"


def _await_landmark(host: Host, landmark: Landmark, *, new: str, old: str) -> None:
    line = {
        Landmark.ACTIVATING: f"begin {new}",
        Landmark.ACTIVATED: f"done {new}",
        Landmark.INSTALLING: f"install {new}",
        Landmark.GOING_BACK: f"begin {old}",
    }.get(landmark)
    if line:
        # Inside the machine, where it can be looked for often.
        look = f"until grep -qx '{line}' {ACTIVATIONS}; do sleep 0.03; done"
        host.sh(f"timeout {PATIENCE} sh -c {shlex.quote(look)}")


def _await_verdict(command: Command, machine: Container) -> Json:
    def look() -> Json:
        # The guard's last resort is a reboot, which in the lab ends with the power off.
        if machine.has_shut_down():
            machine.crash()
            machine.start()
        return command.view()

    with suppress(AssertionError):
        until("a verdict", look, lambda view: view["final"])
    return look()


def _look_at(host: Host) -> HostState:
    app = "/proc/$(systemctl show --value --property MainPID app)/environ"
    return HostState(
        running=host.sh(f"cat /run/current-system/{NAME}"),
        etc=host.sh(f"cat /{NAME}"),
        service=host.sh(f"tr '\\0' '\\n' <{app} | sed -n 's/^SYSTEM=//p' || echo none") or "base",
        profile=host.sh(f"cat {PROFILE}/{NAME}"),
        boot_loader=host.boot_loader_default(),
        path=host.running_system(),
        has_its_agent=host.agent_pid() != 0 and host.running_agent() == host.expected_agent(),
    )
