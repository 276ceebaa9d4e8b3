"""Compares what the dashboard says of a switch with what happened on the host."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from harness import Json
from lab.faults.plan import GUARD_DEADLINE, Change, Fault, Plan

# How many numbered lines an activation prints, as in systems.nix.
LINES = 20

DUE = {
    Change.CONFIGURATION: ("success", "goal_achieved"),
    Change.AGENT: ("success", "goal_achieved_with_agent"),
    Change.BROKEN_ACTIVATION: ("rolled_back", "activation_failed"),
    Change.CLOSED_FIREWALL: ("rolled_back", "no_contact"),
}
# These may cut an activation short.
CUTTING = (Fault.KILL_KEEPER, Fault.CRASH_HOST)
# For as long as one of these lasts, no agent can confirm a switch.
SILENCING = (Fault.STOP_AGENT, Fault.STOP_DASHBOARD, Fault.CUT_LINK, Fault.CRASH_SERVER)


class Miss(StrEnum):
    WRONG_VERDICT = "wrong verdict"
    TORN_HOST = "host left between two systems, or on a bad one"
    TWO_ACTIVATIONS = "activation run twice"
    WRONG_OUTPUT = "output lost or repeated"
    NO_VERDICT = "no verdict"
    AGENT_GONE = "agent not back within 60 s"


@dataclass(frozen=True)
class HostState:
    """Each of the first five is the name of a system."""

    running: str
    etc: str
    # The one from which the process of the service `app` was started.
    service: str
    profile: str
    boot_loader: str
    # Of the running system.
    path: str
    has_its_agent: bool

    def is_wholly_on(self, system: str) -> bool:
        parts = {self.running, self.etc, self.service, self.profile, self.boot_loader}
        return parts == {system} and self.has_its_agent


@dataclass(frozen=True)
class Evidence:
    """`view`, `output` and `shown` are the dashboard's word. The rest was read on the host."""

    plan: Plan
    system: str
    # False if the command had ended, or the victim had, before the fault struck.
    hit: bool
    # Seconds that the fault really lasted, a boot included.
    outage: float
    view: Json
    output: str
    shown: str | None
    before: HostState
    # At the verdict, and after the host has carried out another command.
    after: HostState
    later: HostState
    # What activations and the boot loader's installer wrote down.
    record: list[str]
    came_back: bool

    @property
    def verdict(self) -> tuple[str, str]:
        return self.view["state"], self.view["code"]


def judge(it: Evidence) -> dict[Miss, str]:
    said = f"{'/'.join(it.verdict)}: {it.view['message']}"
    if not it.view["final"]:
        return {Miss.NO_VERDICT: f"{said}; {it.after}"}
    flaws = {
        Miss.WRONG_VERDICT: _verdict_flaw(it),
        Miss.TORN_HOST: _host_flaw(it),
        Miss.TWO_ACTIVATIONS: _activation_flaw(it),
        Miss.WRONG_OUTPUT: _output_flaw(it),
        Miss.AGENT_GONE: None if it.came_back else "it did not carry out a pull",
    }
    return {miss: f"{flaw}; {said}" for miss, flaw in flaws.items() if flaw}


def _allowed_verdicts(it: Evidence) -> Iterator[tuple[str, str]]:
    yield DUE[it.plan.change]
    if it.plan.fault in (Fault.KILL_RUNNER, Fault.CRASH_HOST):
        yield "failed", "interrupted"
    if it.plan.fault in CUTTING:
        yield "rolled_back", "interrupted"
    # An agent takes up to ten seconds to dial again.
    if it.plan.fault in SILENCING and it.outage > GUARD_DEADLINE - 10:
        yield "rolled_back", "no_contact"
    # The repository is on the server too.
    if it.plan.fault in (Fault.CUT_LINK, Fault.CRASH_SERVER) and it.view["cause"] == "network":
        yield "failed", "exit_nonzero"


def _verdict_flaw(it: Evidence) -> str | None:
    state, _ = it.verdict
    if it.verdict not in _allowed_verdicts(it):
        return f"{'/'.join(DUE[it.plan.change])} was due"
    if it.shown != it.after.path:
        return f"the host is shown on {it.shown}, and runs {it.after.path}"
    if state == "success":
        is_true = it.after.running == it.system and f"done {it.system}" in it.record
    elif state == "rolled_back":
        is_true = it.after.running == it.before.running and f"begin {it.system}" in it.record
    else:
        digest = it.after.path.removeprefix("/nix/store/")[:7]
        is_true = not it.record or digest in it.view["message"]
    return None if is_true else f"it runs {it.after.running}, after {it.record}"


def _host_flaw(it: Evidence) -> str | None:
    good = [it.before.running] if it.plan.change.is_bad else [it.before.running, it.system]
    if not any(map(it.after.is_wholly_on, good)):
        return f"from {it.before.running} to {it.after}"
    return None if it.later == it.after else f"after the verdict it changed to {it.later}"


def _activation_flaw(it: Evidence) -> str | None:
    """A way back that was cut short must be repeated."""
    new, old = (it.record.count(f"begin {name}") for name in (it.system, it.before.running))
    return str(it.record) if new > 1 or old > (2 if it.plan.fault in CUTTING else 1) else None


def _output_flaw(it: Evidence) -> str | None:
    numbers = [int(number) for number in re.findall(rf"{it.system} says (\d+)$", it.output, re.M)]
    printed = LINES if f"begin {it.system}" in it.record else 0
    if it.plan.fault in CUTTING and it.verdict[0] != "success":
        printed = min(printed, len(numbers))
    return None if numbers == list(range(1, printed + 1)) else f"the lines are {numbers}"
