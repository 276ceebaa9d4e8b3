"""The server with its dashboard and git repository, and the hosts around it."""

import json
import shlex
from collections.abc import Mapping, Sequence

from harness.api import URL, Api
from harness.driver import Machine, Subtest, write_file
from harness.host import Host
from harness.waiting import PATIENCE

WORK_TREE = "/root/fleet"
REPOSITORY = "/srv/git/fleet.git"


def toplevel(flake: str, host: str) -> str:
    return f"{flake}#nixosConfigurations.{host}.config.system.build.toplevel"


class Fleet:
    def __init__(self, scenario: str, machines: Sequence[Machine], subtest: Subtest) -> None:
        self.subtest = subtest
        self._scenario = scenario
        self._machines = {machine.name: machine for machine in machines}
        self.server = self._machines["server"]
        self.api = Api(self.server, token="")

    def start(self) -> None:
        """Boots every machine, and makes the repository and an API token."""
        for machine in self._machines.values():
            machine.start()
        self.server.wait_for_unit("multi-user.target", timeout=PATIENCE)
        self.server.succeed(
            f"git init --quiet --bare --initial-branch=main {REPOSITORY};"
            f"cp -rL --no-preserve=mode /etc/fleet-test/flake {WORK_TREE};"
            f"git init --quiet --initial-branch=main {WORK_TREE}"
        )
        self.push("base")
        self.server.wait_for_unit("nixfleet-dashboard.service", timeout=PATIENCE)
        self.api.token = self.server.succeed("nixfleet-admin token create ci --role admin").strip()

    def host(self, name: str) -> Host:
        return Host(self._machines[name], self.api)

    def enrol(self, *names: str) -> list[Host]:
        """Starts the fleet, and waits until these hosts are on the dashboard."""
        self.start()
        hosts = [self.host(name) for name in names]
        for host in hosts:
            host.machine.wait_for_unit("multi-user.target", timeout=PATIENCE)
            host.wait_online()
        return hosts

    def push(self, system: str, files: Mapping[str, str] = {}, branch: str = "main") -> str:
        """Pushes a commit that puts every machine on this entry of systems.nix."""
        selection = json.dumps({"scenario": self._scenario, "system": system})
        for path, text in {"selection.json": selection, **files}.items():
            write_file(self.server, f"{WORK_TREE}/{path}", text)
        return self.server.succeed(
            f"cd {WORK_TREE}; git add --all;"
            "git -c user.name=Test -c user.email=test@example.org"
            f" commit --quiet --allow-empty --message {system};"
            f"git push --quiet {REPOSITORY} HEAD:refs/heads/{branch}; git rev-parse HEAD"
        ).strip()

    def cli_command(self, arguments: str) -> str:
        return (
            f"NIXFLEET_URL={URL} NIXFLEET_TOKEN={shlex.quote(self.api.token)} nixfleet {arguments}"
        )

    def cli(self, arguments: str) -> tuple[int, str]:
        return self.server.execute(f"{self.cli_command(arguments)} 2>&1")

    def restart_dashboard(self) -> None:
        self.server.succeed("systemctl restart nixfleet-dashboard")
