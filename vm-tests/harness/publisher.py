"""The server's publisher, which the NixOS module would set up, and hosts that trust it."""

from harness.api import Json
from harness.cache import DIRECTORY, Cache
from harness.driver import write_file
from harness.fleet import Fleet
from harness.host import Host
from harness.waiting import until

# The other ends of these three are in common.nix.
KEY = "/root/publisher.key"
TOKEN = "/root/publisher.token"
ALLOWED_SIGNERS = "/etc/fleet-test/publishers"


class Publisher:
    def __init__(self, fleet: Fleet, *hosts: Host) -> None:
        """Makes its keys, has these hosts trust it and its cache, and starts it."""
        self._fleet = fleet
        self.cache = Cache(fleet)
        public_key = fleet.server.succeed(
            f"ssh-keygen -q -t ed25519 -N '' -f {KEY}; cat {KEY}.pub;"
            f"nixfleet-admin token create publisher --role operator >{TOKEN};"
            f"install -d -o nixfleet-publisher {DIRECTORY}"
        )
        for host in hosts:
            self.cache.serve(host)
            write_file(host.machine, ALLOWED_SIGNERS, f"publisher {public_key}")
        fleet.server.succeed("systemctl start nixfleet-publisher")

    def published(self, commit: str) -> Json:
        """Waits until the dashboard has the commit's manifest."""
        api, path = self._fleet.api, f"/manifests/{commit}"
        until(f"{commit} to be published", lambda: api.call(path), lambda it: it[0] == 200)
        return api.get(path)

    def restarts(self) -> int:
        show = "systemctl show --value --property NRestarts nixfleet-publisher"
        return int(self._fleet.server.succeed(show))
