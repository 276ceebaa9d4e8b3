"""A boot partition with room for three initrds never stops the updates of a host that cleans."""

from harness import Fleet, Host

SPARE_KIB = 8 << 10


def initrds(host: Host) -> int:
    return len(host.sh("ls /boot/EFI/nixos").split())


def fill(host: Host) -> None:
    """Leaves no more room than the agent wants to spare."""
    free = int(host.sh("df --output=avail -k /boot | tail -n 1"))
    host.sh(f"head -c {free - SPARE_KIB}K /dev/zero >/boot/ballast")


def run(fleet: Fleet) -> None:
    tidy, plain = hosts = fleet.enrol("tidy", "plain")
    for host in hosts:
        host.sh("mkdir -p /boot; mount -t tmpfs -o size=9M small /boot")

    with fleet.subtest("two updates fill the partition"):
        for system in "initrd-01", "initrd-02":
            fleet.push(system)
            for host in hosts:
                host.update()
        for host in hosts:
            fill(host)
            assert initrds(host) == 3

    with fleet.subtest("a host that does not clean is refused until a generation is deleted"):
        fleet.push("initrd-03")
        verdict = plain.ask("pull-switch").ends("partial", "partial_git_only")
        assert verdict["cause"] == "disk_full" and "/boot" in verdict["message"], verdict
        plain.sh("nix-env --profile /nix/var/nix/profiles/system --delete-generations 2")
        assert initrds(plain) == 3
        plain.update()
        plain.is_on("initrd-03")

    with fleet.subtest("one that cleans takes ten more, and keeps what it booted"):
        booted = tidy.sh("readlink -f /run/booted-system")
        for number in range(3, 13):
            if number > 3:
                fleet.push(f"initrd-{number:02}")
            tidy.update()
            assert initrds(tidy) == 3
        assert booted in tidy.sh("readlink -f /nix/var/nix/profiles/system-*-link")

    with fleet.subtest("nothing that the boot menu still lists is collected"):
        listed = tidy.running_system()
        tidy.sh("rm /boot/ballast")
        for system in "initrd-01", "initrd-02":
            fleet.push(system)
            tidy.update()
        tidy.sh("mount -o remount,ro /boot")
        tidy.ask("clean").ends("failed", "exit_nonzero")
        tidy.sh(f"test -e {listed}; mount -o remount,rw /boot")

    with fleet.subtest("a cleaning frees the store, and leaves the way back"):
        verdict = tidy.ask("clean").ends("success", "goal_achieved")
        assert " 0 store paths" not in verdict["message"], verdict
        assert tidy.machine.execute(f"test -e {listed}")[0] != 0
        assert initrds(tidy) == 3
        tidy.ask("rollback").ends("success", "goal_achieved")
        tidy.is_on("initrd-01")
