"""Counts how often a host evaluates the flake for one commit, by each source."""

from pathlib import Path

from harness import Fleet, Host, Publisher
from harness.driver import write_file
from harness.fleet import WORK_TREE
from lab.image import Image
from lab.stage import set_out

# Nix itself prints this, so the count does not rest on what an agent says of its phases.
MARK = "the flake is being evaluated"
TELLTALE = f"""{{
  outputs = inputs: builtins.trace "{MARK}" ((import ./quiet.nix).outputs inputs);
}}
"""


def measure(image: Image, scratch: Path, logs: Path) -> None:
    with set_out(image, "evaluations", scratch, logs / "evaluations") as stage:
        fleet = Fleet("evaluations", stage.machines, stage.subtest)
        hosts = fleet.enrol("git", "manifest")
        publisher = Publisher(fleet, *hosts)
        fleet.server.succeed(f"mv {WORK_TREE}/flake.nix {WORK_TREE}/quiet.nix")
        write_file(fleet.server, f"{WORK_TREE}/flake.nix", TELLTALE)

        counts: dict[str, list[int]] = {host.name: [] for host in hosts}
        for system in ("second", "third"):
            publisher.published(fleet.push(system))
            for host in hosts:
                counts[host.name].append(_evaluations(host))
                host.is_on(system)

    assert min(counts["git"]) > 0, "a host from git must evaluate, so the mark has gone unseen"
    print(f"{'source':<10} most evaluations of one commit")
    for source, seen in counts.items():
        print(f"{source:<10} {max(seen)}")


def _evaluations(host: Host) -> int:
    """Over the longest way to a new system."""
    count = 0
    for kind in ("pull", "build", "switch"):
        command = host.ask(kind)
        verdict = command.verdict()
        assert verdict["state"] == "success", verdict
        count += command.output().count(MARK)
    return count
