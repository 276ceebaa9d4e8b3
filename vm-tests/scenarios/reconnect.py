"""Whatever interrupts a host, it is on the dashboard again within a minute."""

import time

from harness import Fleet
from harness.waiting import PROMISED_RETURN

PARTITION_SECONDS = 30


def run(fleet: Fleet) -> None:
    web, frozen = fleet.enrol("web", "frozen")

    with fleet.subtest("the dashboard restarts"):
        pid = web.agent_pid()
        fleet.restart_dashboard()
        web.comes_back()
        assert web.agent_pid() == pid

    with fleet.subtest("the power is cut"):
        web.cut_power()
        web.comes_back()

    # The watchdog takes as long as the partition, so the two share the wait.
    frozen_pid = frozen.agent_pid()
    frozen.sh(f"kill -STOP {frozen_pid}")

    with fleet.subtest("the network is gone for 30 s in the middle of a switch"):
        fleet.push("new-agent")
        switch = web.switch_halfway("new-agent")
        web.machine.block()
        web.release_activation()
        time.sleep(PARTITION_SECONDS)
        assert not switch.view()["final"]
        web.activated_once("new-agent")
        web.is_on("new-agent", profile="base")
        web.machine.unblock()
        switch.ends("success", "goal_achieved_with_agent", PROMISED_RETURN)
        web.is_on("new-agent")
        web.activated_once("new-agent")
        assert switch.output().count("activating the configuration") == 1

    with fleet.subtest("an agent has frozen, and systemd's watchdog replaces it"):
        frozen.wait_for_agent_after(frozen_pid)
        frozen.comes_back()

    with fleet.subtest("the power is cut in the middle of a switch"):
        fleet.push("second")
        switch = web.switch_halfway("second")
        web.cut_power()
        switch.ends("failed", "interrupted", PROMISED_RETURN)
        web.is_on("new-agent")
        assert web.view()["running_system"] == web.running_system()

    with fleet.subtest("the interrupted switch can be asked for again"):
        web.update("goal_achieved_with_agent")
        web.is_on("second")
