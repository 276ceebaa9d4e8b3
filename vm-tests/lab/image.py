"""The disk that every container starts from: the Debian root, made ready for stand-in systems."""

import json
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from lab.system import LabError, mounted, overlay, run

VM_TESTS = Path(__file__).resolve().parent.parent
FLAKE = "/etc/fleet-test/flake"
BOOT = f"{FLAKE}/vm-tests/stand-in/boot.sh"
BINARIES = "/opt/nixfleet"
ENVIRONMENT = {"PATH": "/opt/tools/bin:/usr/bin:/usr/sbin", "HOME": "/root", "LANG": "C.UTF-8"}

PROGRAMS = ["nixfleet", "nixfleet-dashboard", "nixfleet-agent"]
# The agent again, stamped with another commit.
NEXT_AGENT = "nixfleet-agent-next"

FLAKE_NIX = """\
{
  outputs = _: import ./vm-tests/stand-in (builtins.fromJSON (builtins.readFile ./selection.json));
}
"""

PREPARE = rf"""
mkdir -p /opt/tools/bin /etc/nix
mv /usr/bin/nix* /usr/bin/git* /opt/tools/bin
ln -s {BINARIES}/nixfleet /opt/tools/bin

# What the NixOS module provides under this name.
cat >/opt/tools/bin/nixfleet-admin <<'SCRIPT'
#!/bin/sh
exec runuser -u nixfleet-dashboard -- {BINARIES}/nixfleet-dashboard \
  --config /etc/nixfleet/dashboard.toml "$@"
SCRIPT
chmod +x /opt/tools/bin/nixfleet-admin
useradd --system --user-group --home-dir /var/lib/nixfleet-dashboard nixfleet-dashboard
useradd --create-home --shell /bin/bash alice

touch /etc/NIXOS
rm -r /etc/systemd/system /etc/hostname
ln -s /etc/static/systemd/system /etc/systemd/system
ln -s multi-user.target /usr/lib/systemd/system/default.target --force
# These need a console or a kernel of their own, or only cost time at every first boot.
cd /usr/lib/systemd/system
rm -f ./*.wants/{{getty*,*.mount,*.automount,*firstboot*,ldconfig*,*catalog-update*}}
: >/etc/resolv.conf

printf 'build-users-group =\nsandbox = false\nsubstituters =\n' >/etc/nix/nix.conf
nix-build --no-out-link {FLAKE}/vm-tests/stand-in/packages.nix -A agents.current -A dashboard
nix-instantiate --eval --strict --json {FLAKE}/vm-tests/scenarios.nix >/scenarios.json
"""


@dataclass(frozen=True)
class Image:
    # Topmost first.
    layers: list[Path]
    # The names of each scenario's machines.
    machines: dict[str, list[str]]


def build(debian: Path, binaries: list[Path], directory: Path) -> Image:
    with overlay([debian], directory) as root:
        _install_binaries(binaries, root / BINARIES[1:])
        _install_flake(root / FLAKE[1:], list((root / BINARIES[1:]).glob("nixfleet-agent*")))
        with (
            mounted(root / "proc", "-t", "proc", "proc"),
            mounted(root / "dev", "--rbind", "--make-rslave", "/dev"),
        ):
            variables = [f"{name}={value}" for name, value in ENVIRONMENT.items()]
            run("chroot", root, "env", "-i", *variables, "bash", "-euc", PREPARE)
        scenarios = json.loads((root / "scenarios.json").read_text())
    machines = {name: sorted({"server", *entry["hosts"]}) for name, entry in scenarios.items()}
    return Image([directory / "changes", debian], machines)


def _install_binaries(binaries: list[Path], target: Path) -> None:
    target.mkdir(parents=True)
    for binary in binaries:
        if not binary.is_file():
            raise LabError(
                f"{binary} is missing. scripts/test builds it;"
                " or set NIXFLEET_TEST_BIN to a directory that has it."
            )
        shutil.copy(binary, target)


def _install_flake(flake: Path, agents: list[Path]) -> None:
    stand_in = flake / "vm-tests/stand-in"
    shutil.copytree(VM_TESTS / "stand-in", stand_in)
    for name in ("common.nix", "scenarios.nix", "systems.nix"):
        shutil.copy(VM_TESTS / name, stand_in.parent)
    (flake / "modules").mkdir()
    shutil.copy(VM_TESTS.parent / "modules/services.nix", flake / "modules")
    (flake / "flake.nix").write_text(FLAKE_NIX)

    facts = {
        "system": f"{platform.machine()}-linux",
        "directory": BINARIES,
        "sourceCommits": {
            agent.name: json.loads(run(agent, "version", "--json"))["source_commit"]
            for agent in agents
        },
    }
    (stand_in / "binaries.nix").write_text(f"builtins.fromJSON ''{json.dumps(facts)}''\n")
