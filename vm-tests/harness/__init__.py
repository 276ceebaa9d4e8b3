"""What scenarios are written with. It runs unchanged under the nixosTest driver and in the lab."""

from collections.abc import Sequence
from importlib import import_module

from harness.api import Command, Json
from harness.cache import Cache
from harness.driver import Machine, Subtest
from harness.fleet import Fleet
from harness.host import Host
from harness.publisher import Publisher
from harness.waiting import until

__all__ = ["Cache", "Command", "Fleet", "Host", "Json", "Publisher", "play", "until"]


def play(scenario: str, machines: Sequence[Machine], subtest: Subtest) -> None:
    script = import_module(f"scenarios.{scenario.replace('-', '_')}")
    script.run(Fleet(scenario, machines, subtest))
