"""A switch that an agent of one version began is finished by a runner of the other.

The versions are today's and the last release. Each step goes down to the release, and up again.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from harness import Command, Fleet, Host, until
from harness.driver import write_file
from harness.host import ACTIVATIONS
from harness.waiting import PATIENCE

DOWN_AND_UP = ("release-a", "current-a")
# The other ends of these are in systems.nix.
HOLD_SERVICE = "/run/hold-service"
HOLD_BOOT_LOADER = "/run/hold-boot-loader"


@contextmanager
def holding(host: Host, file: str) -> Iterator[None]:
    host.sh(f"touch {file}")
    yield
    host.sh(f"rm {file}")


def begin(fleet: Fleet, host: Host, system: str) -> Command:
    host.sh(f"install -D /dev/null {ACTIVATIONS}")
    fleet.push(system)
    return host.ask("pull-switch")


def await_record(host: Host, line: str) -> None:
    host.machine.wait_until_succeeds(f"grep -x '{line}' {ACTIVATIONS}", PATIENCE)


def runner(host: Host) -> str:
    """Its program, or nothing while there is none."""
    pids = "systemctl show --value --property MainPID 'nixfleet-job-*'"
    return host.sh(f"for pid in $({pids}); do readlink /proc/$pid/exe || true; done")


def replace_runner(host: Host) -> None:
    """Kills it, and has the agent of the new system start another."""
    first = runner(host)
    host.sh("systemctl restart nixfleet-agent")
    other = f"{host.running_agent()}/bin/nixfleet-agent"
    assert first and first != other, f"{first} began the switch, and {other} would finish it"
    host.sh("systemctl kill --kill-whom=main --signal=KILL 'nixfleet-job-*'")
    until("a runner of the other version", lambda: runner(host), lambda it: it == other)


def is_wholly_on(host: Host, system: str) -> None:
    host.is_on(system)
    assert host.boot_loader_default() == system
    assert host.running_agent() == host.expected_agent()
    assert host.view()["running_system"] == host.running_system()


def is_kept(host: Host, switch: Command, system: str) -> None:
    switch.ends("success", "goal_achieved_with_agent")
    is_wholly_on(host, system)
    steps = ["begin", "end", "done", "start", "install"]
    assert host.activations() == [f"{it} {system}" for it in steps], host.activations()
    assert switch.output().count(f"{system} says 20\n") == 1, switch.output()


def run(fleet: Fleet) -> None:
    (web,) = fleet.enrol("web")
    # Or systemd would start the same runner again, as it does until that has died too often.
    drop_in = "/run/systemd/system/nixfleet-job-.service.d/test.conf"
    write_file(web.machine, drop_in, "[Service]\nRestart=no\n")

    for system in DOWN_AND_UP:
        with fleet.subtest(f"while {system} is being activated"):
            with holding(web, HOLD_SERVICE):
                switch = begin(fleet, web, system)
                await_record(web, f"start {system}")
                replace_runner(web)
                # The release would blame the switch for this.
                web.sh("systemctl reset-failed 'nixfleet-job-*'")
            is_kept(web, switch, system)

    for system in DOWN_AND_UP:
        with fleet.subtest(f"while {system} is on trial"):
            with holding(web, HOLD_SERVICE):
                switch = begin(fleet, web, system)
                await_record(web, f"start {system}")
                web.machine.block()
            events = f"/var/lib/nixfleet-agent/jobs/{switch.view()['id']}/events.jsonl"
            web.machine.wait_until_succeeds(f"grep '\"confirming\"' {events}", PATIENCE)
            replace_runner(web)
            web.machine.unblock()
            is_kept(web, switch, system)

    for system in DOWN_AND_UP:
        with fleet.subtest(f"while the boot loader is told of {system}"):
            with holding(web, HOLD_BOOT_LOADER):
                switch = begin(fleet, web, system)
                await_record(web, f"install {system}")
                replace_runner(web)
            is_kept(web, switch, system)

    for old, bad in (("current-a", "release-broken"), ("release-a", "next-broken")):
        with fleet.subtest(f"on the way back from {bad}"):
            if web.boot_loader_default() != old:
                is_kept(web, begin(fleet, web, old), old)
            with holding(web, HOLD_SERVICE):
                switch = begin(fleet, web, bad)
                await_record(web, f"start {bad}")
                web.hold_activation()
            web.wait_until_activating(old)
            replace_runner(web)
            web.release_activation()
            switch.ends("rolled_back", "activation_failed")
            is_wholly_on(web, old)
            begun = [it for it in web.activations() if it.startswith("begin")]
            assert begun == [f"begin {bad}", f"begin {old}"], begun

    with fleet.subtest("today's runner does not blame the switch for a dead runner's unit"):
        with holding(web, HOLD_SERVICE):
            switch = begin(fleet, web, "current-a")
            await_record(web, "start current-a")
            replace_runner(web)
        is_kept(web, switch, "current-a")
