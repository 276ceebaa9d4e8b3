"""Measures the time that a verified switch adds to a bare `nix build` and activation."""

from pathlib import Path
from statistics import median

from harness import Fleet
from harness.driver import Machine
from harness.fleet import toplevel
from harness.host import PROFILE
from lab.image import Image
from lab.stage import set_out

CLONE = "/root/clone"
BARE_SWITCH = (
    f"system=$(nix build --no-link --print-out-paths {toplevel(CLONE, 'bare')});"
    f"nix-env --profile {PROFILE} --set $system;"
    "$system/bin/switch-to-configuration switch"
)
# The first rounds build the two systems and fill the caches.
WARM_UP = 2


def measure(image: Image, scratch: Path, logs: Path, rounds: int) -> None:
    """Two identical hosts take turns to apply each commit: one by hand, one through NixFleet."""
    with set_out(image, "overhead", scratch, logs / "overhead") as stage:
        fleet = Fleet("overhead", stage.machines, stage.subtest)
        verified, bare = fleet.enrol("verified", "bare")
        bare.disable_agent_unit()
        bare.sh(f"git clone --quiet git://server/fleet.git {CLONE}")

        samples = []
        for index in range(WARM_UP + rounds):
            system = ("second", "third")[index % 2]
            fleet.push(system)
            bare.sh(f"git -C {CLONE} pull --quiet")
            by_hand = _seconds(bare.machine, BARE_SWITCH)
            by_fleet = _seconds(fleet.server, fleet.cli_command("pull-switch verified"))
            bare.is_on(system)
            verified.is_on(system)
            samples.append((by_hand, by_fleet, by_fleet - by_hand))
        # For the transcript, where it shows how the last round's time was spent.
        fleet.api.text(f"/log?command={verified.history()[0]['id']}")

    print(f"{f'seconds, {rounds} rounds':<34} median   least    most")
    titles = ["nix build and activation", "nixfleet pull-switch, to verdict", "added"]
    for title, times in zip(titles, zip(*samples[WARM_UP:], strict=True), strict=True):
        print(f"{title:<34} {median(times):6.2f}  {min(times):6.2f}  {max(times):6.2f}")


def _seconds(machine: Machine, command: str) -> float:
    """Timed inside the container, so that entering it does not count."""
    clock = "echo $EPOCHREALTIME"
    began, ended = machine.succeed(f"{clock}; {{ {command}; }} >&2; {clock}").split()
    return float(ended) - float(began)
