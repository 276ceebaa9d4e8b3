"""A commit that cuts a host off from the dashboard undoes itself."""

from harness import Command, Fleet, Host
from harness.waiting import PATIENCE, PROMISED_RETURN

HAS_CRASHED = "journalctl --identifier nixfleet-agent --grep 'crashes at start' --lines 1"
IS_CONNECTED = (
    "journalctl --boot _PID=$(systemctl show --value --property MainPID nixfleet-agent)"
    " --grep '^connected to' --lines 1"
)
REPAIR = "/run/booted-system/bin/switch-to-configuration test"


def is_back_on_base(host: Host) -> None:
    host.is_on("base")
    assert host.running_agent() == host.expected_agent()
    view = host.view()
    assert view["online"] and view["running_system"] == host.running_system(), view


def lock_out(host: Host) -> Command:
    """Returns while the closed firewall awaits a confirmation that cannot come."""
    switch = host.ask("pull-switch")
    host.machine.wait_until_succeeds("systemctl is-active lockout", PATIENCE)
    host.machine.wait_until_fails("pgrep -f '/switch-to-[c]onfiguration'", PATIENCE)
    host.is_on("closed-firewall", profile="base")
    return switch


def run(fleet: Fleet) -> None:
    cutoff, crashing, abandoned, unplugged = fleet.enrol(
        "cutoff", "crashing", "abandoned", "unplugged"
    )

    # These wait out the guard's deadline, so they start together.
    crashing_commit = fleet.push("crashing-agent")
    crashing_switch = crashing.ask("pull-switch")
    abandoned_switch = abandoned.ask("pull-switch")
    cutoff_commit = fleet.push("closed-firewall")
    cutoff_switch = cutoff.ask("pull-switch")

    abandoned.machine.wait_until_succeeds(HAS_CRASHED, PATIENCE)
    (unit,) = abandoned.job_units()
    abandoned.sh(f"systemctl kill --kill-whom=main --signal=KILL {unit}")

    with fleet.subtest("a power cut while a bad commit awaits confirmation boots the old system"):
        switch = lock_out(unplugged)
        unplugged.cut_power()
        switch.ends("failed", "interrupted", PROMISED_RETURN)
        is_back_on_base(unplugged)

    with fleet.subtest("a repair by hand restores contact, and does not confirm the bad commit"):
        switch = lock_out(unplugged)
        # Contact returns halfway through the repair, while the bad system is still current.
        unplugged.hold_activation()
        unplugged.sh(f"systemd-run --unit=repair {REPAIR}")
        unplugged.wait_until_activating("base")
        unplugged.machine.wait_until_succeeds(IS_CONNECTED, PATIENCE)
        unplugged.release_activation()
        switch.ends("partial", "partial_git_only")
        unplugged.machine.wait_until_fails("systemctl is-active repair", PATIENCE)
        unplugged.is_on("base")

    with fleet.subtest("a commit that cuts the network is rolled back"):
        cutoff_switch.ends("rolled_back", "no_contact")
        cutoff.activated_once("closed-firewall")
        is_back_on_base(cutoff)
        assert cutoff.view()["blamed_commit"] == cutoff_commit

    with fleet.subtest("a commit whose agent crashes at start is rolled back"):
        crashing_switch.ends("rolled_back", "no_contact")
        crashing.sh(HAS_CRASHED)
        is_back_on_base(crashing)
        assert crashing.view()["blamed_commit"] == crashing_commit

    with fleet.subtest("also when the runner dies, and no agent is there to start another"):
        abandoned_switch.ends("rolled_back", "no_contact")
        assert "runner was lost" in fleet.api.text("/log?host=abandoned")
        is_back_on_base(abandoned)

    with fleet.subtest("the next boot is the old system too"):
        cutoff.cut_power()
        cutoff.comes_back()
        is_back_on_base(cutoff)
