"""What a seed stands for."""

from dataclasses import dataclass
from enum import StrEnum
from random import Random
from typing import TypeVar

T = TypeVar("T")

# Seconds, as in scenarios.nix.
GUARD_DEADLINE = 25


class Change(StrEnum):
    CONFIGURATION = "a change of configuration"
    AGENT = "a new agent"
    BROKEN_ACTIVATION = "a broken activation"
    CLOSED_FIREWALL = "a closed firewall"

    @property
    def is_bad(self) -> bool:
        return self in (Change.BROKEN_ACTIVATION, Change.CLOSED_FIREWALL)


class Fault(StrEnum):
    KILL_AGENT = "agent killed"
    KILL_RUNNER = "runner killed"
    KILL_KEEPER = "keeper killed"
    KILL_DASHBOARD = "dashboard killed"
    STOP_AGENT = "agent stopped"
    STOP_RUNNER = "runner stopped"
    STOP_KEEPER = "keeper stopped"
    STOP_DASHBOARD = "dashboard stopped"
    CUT_LINK = "link cut"
    CRASH_HOST = "host crashed"
    CRASH_SERVER = "server crashed"


class Landmark(StrEnum):
    """A fault is timed from one, so that it falls in the same place on a slower machine."""

    ACCEPTED = "the request"
    ACTIVATING = "the activation script's start"
    ACTIVATED = "the activation script's end"
    INSTALLING = "the boot loader's start"
    GOING_BACK = "the start of the way back"


# Seconds from each landmark to about the next.
SPANS = {
    Landmark.ACCEPTED: 3.0,
    Landmark.ACTIVATING: 0.6,
    Landmark.ACTIVATED: 2.5,
    Landmark.INSTALLING: 0.6,
    Landmark.GOING_BACK: 2.0,
}


@dataclass(frozen=True)
class Plan:
    seed: int
    change: Change
    fault: Fault
    landmark: Landmark
    delay: float
    # How long the victim stays stopped, cut off or without power. systemd restarts a killed one.
    outage: float

    @staticmethod
    def from_seed(seed: int) -> "Plan":
        """Seeds of past misses are kept, so the order of these draws must not change."""
        random = Random(seed)

        def weighted(weights: dict[T, int]) -> T:
            return random.choices(list(weights), list(weights.values()))[0]

        change = weighted(dict(zip(Change, (4, 3, 2, 1), strict=True)))
        fault = weighted(dict(zip(Fault, (3, 4, 4, 2, 1, 1, 1, 1, 3, 5, 1), strict=True)))
        landmark = weighted(
            {
                # No keeper exists that early.
                Landmark.ACCEPTED: 0 if fault in (Fault.KILL_KEEPER, Fault.STOP_KEEPER) else 2,
                Landmark.ACTIVATING: 2,
                Landmark.ACTIVATED: 3,
                Landmark.GOING_BACK if change.is_bad else Landmark.INSTALLING: 3,
            }
        )
        # What follows a landmark closely is over in moments, so short delays are favoured.
        delay = SPANS[landmark] * random.random() ** 2
        # One outage in fifteen outlasts the guard.
        outage = 3 * random.random() + (GUARD_DEADLINE + 5 if random.random() < 1 / 15 else 0)
        return Plan(seed, change, fault, landmark, delay, outage)

    def __str__(self) -> str:
        outage = "" if self.fault.endswith("killed") else f" for {self.outage:.1f} s"
        return (
            f"seed {self.seed}: {self.change}; {self.fault}{outage},"
            f" {self.delay:.2f} s after {self.landmark}"
        )
