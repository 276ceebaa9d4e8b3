"""Causes a fault, and ends it again."""

import time

from harness import Fleet, Host
from harness.driver import Machine
from harness.waiting import PATIENCE
from lab.faults.plan import Fault, Plan

MAIN_PROCESS = "systemctl show --value --property MainPID"
AGENT = f"{MAIN_PROCESS} nixfleet-agent"
DASHBOARD = f"{MAIN_PROCESS} nixfleet-dashboard"
RUNNER = f"{MAIN_PROCESS} 'nixfleet-job-*'"
KEEPER = "pgrep --oldest --full 'nixfleet-agent keep-[a]ctivation'"


def strike(fleet: Fleet, host: Host, plan: Plan) -> bool:
    """Says whether the victim was there."""
    match plan.fault:
        case Fault.KILL_AGENT:
            return bool(_signal(host.machine, AGENT, "KILL"))
        case Fault.KILL_RUNNER:
            return bool(_signal(host.machine, RUNNER, "KILL"))
        case Fault.KILL_KEEPER:
            return bool(_signal(host.machine, KEEPER, "KILL"))
        case Fault.KILL_DASHBOARD:
            return bool(_signal(fleet.server, DASHBOARD, "KILL"))
        case Fault.STOP_AGENT:
            return _stop(host.machine, AGENT, plan.outage)
        case Fault.STOP_RUNNER:
            return _stop(host.machine, RUNNER, plan.outage)
        case Fault.STOP_KEEPER:
            return _stop(host.machine, KEEPER, plan.outage)
        case Fault.STOP_DASHBOARD:
            return _stop(fleet.server, DASHBOARD, plan.outage)
        case Fault.CUT_LINK:
            host.machine.block()
            time.sleep(plan.outage)
            host.machine.unblock()
        case Fault.CRASH_HOST:
            _crash(host.machine, plan.outage)
        case Fault.CRASH_SERVER:
            _crash(fleet.server, plan.outage)
    return True


def _signal(machine: Machine, finder: str, signal: str) -> str:
    """Gives the victim's id, if any. It may be yet to start, or between two lives."""
    return machine.succeed(
        f"for _ in $(seq 30); do pid=$({finder} | grep -xm1 '[1-9][0-9]*' || true);"
        f' if kill -{signal} "$pid" 2>/dev/null; then echo "$pid"; break; fi; sleep 0.05; done'
    ).strip()


def _stop(machine: Machine, finder: str, outage: float) -> bool:
    if victim := _signal(machine, finder, "STOP"):
        time.sleep(outage)
        # A watchdog may have ended it meanwhile.
        machine.execute(f"kill -CONT {victim}")
    return bool(victim)


def _crash(machine: Machine, outage: float) -> None:
    machine.crash()
    time.sleep(outage)
    machine.start()
    machine.wait_for_unit("multi-user.target", timeout=PATIENCE)
