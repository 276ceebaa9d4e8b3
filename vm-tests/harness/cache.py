"""A signed binary cache on the server, set up as docs/binary-caches.md describes."""

from harness.driver import write_file
from harness.fleet import WORK_TREE, Fleet, toplevel
from harness.host import Host

DIRECTORY = "/srv/cache"
STORE = f"file://{DIRECTORY}"
SECRET_KEY = "/root/cache.key"


class Cache:
    name = "fleet-test-1"

    def __init__(self, fleet: Fleet) -> None:
        self._server = fleet.server
        self._public_key = self._server.succeed(
            f"nix key generate-secret --key-name {self.name} | tee {SECRET_KEY}"
            " | nix key convert-secret-to-public"
        )

    def serve(self, host: Host, extra_settings: str = "") -> None:
        write_file(
            host.machine,
            "/etc/fleet-test/nix.conf",
            "substituters = http://server:5000\n"
            f"trusted-public-keys = {self._public_key}\n"
            "always-allow-substitutes = true\n"
            # Scenarios change the cache faster than Nix would look again.
            "narinfo-cache-positive-ttl = 0\n"
            "narinfo-cache-negative-ttl = 0\n"
            f"{extra_settings}\n",
        )

    def build(self, host: Host) -> str:
        """Builds the host's system at the newest commit, and puts it in the cache."""
        build = f"nix build --no-link --print-out-paths {toplevel(WORK_TREE, host.name)}"
        system = self._server.succeed(build).strip()
        self.upload(system)
        return system

    def upload(self, path: str) -> None:
        self._server.succeed(
            f"nix copy --to '{STORE}?compression=none&secret-key={SECRET_KEY}' {path}"
        )

    def poison(self, path: str, contents_of: str) -> None:
        """From now on the cache serves another path's contents as `path`, with a good signature."""
        self.upload(contents_of)
        self._server.succeed(
            f"sed -e 's|^StorePath: .*|StorePath: {path}|' -e '/^Sig: /d' -e '/^Deriver: /d'"
            f" {_narinfo(contents_of)} >{_narinfo(path)}",
            f"nix store sign --store {STORE} --key-file {SECRET_KEY} {path}",
        )

    def mend(self, path: str) -> None:
        self._server.succeed(f"rm {_narinfo(path)}")
        self.upload(path)


def _narinfo(path: str) -> str:
    digest = path.removeprefix("/nix/store/").partition("-")[0]
    return f"{DIRECTORY}/{digest}.narinfo"
