"""Sets out one scenario's containers and network, and takes them away again."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

from lab.container import Container
from lab.image import Image
from lab.network import Network
from lab.system import overlay

_serial_numbers = count(1)


@dataclass
class Stage:
    machines: list[Container]
    log: Callable[[str], None]
    # The latest subtest to have begun.
    step: str = "setting up"

    @contextmanager
    def subtest(self, name: str) -> Iterator[None]:
        self.log(f"==== {name}")
        self.step = name
        yield


@contextmanager
def set_out(image: Image, scenario: str, scratch: Path, logs: Path) -> Iterator[Stage]:
    """Leaves a transcript, and each machine's console and journal, in `logs`."""
    label = f"lab{next(_serial_numbers)}"
    began = time.monotonic()
    rmtree(logs, ignore_errors=True)
    logs.mkdir(parents=True)

    with ExitStack() as cleanup:
        transcript = cleanup.enter_context((logs / "transcript").open("w", buffering=1))

        def log(text: str) -> None:
            print(f"[{time.monotonic() - began:6.2f}] {text}", file=transcript)

        cleanup.callback(rmtree, scratch / label)
        network = Network(label, list(image.machines[scenario]))
        cleanup.callback(network.close)

        stage = Stage([], log)
        for name, memory in image.machines[scenario].items():
            disk = scratch / label / name
            if memory:
                # What it wrote to a disk in memory would count against its limit for good.
                on_disk = TemporaryDirectory(prefix="nixfleet-lab-", dir="/var/tmp")
                disk = Path(cleanup.enter_context(on_disk))
            root = cleanup.enter_context(overlay(image.layers, disk))
            (root / "etc/hosts").write_text(network.hosts_file())
            console = logs / f"{name}.console"
            machine = Container(
                name, scenario, f"{label}-{name}", root, image.environment, network, console, log
            )
            machine.memory_mib = memory
            cleanup.callback(machine.crash)
            cleanup.callback(machine.save_journal, logs / f"{name}.journal")
            stage.machines.append(machine)
        yield stage
