"""An activation that goes wrong is never green, with the guard or without it."""

from harness import Fleet, Host, Json
from harness.host import ACTIVATION_LOCK


def fails(host: Host, state: str, code: str, cause: str) -> Json:
    verdict = host.ask("pull-switch").ends(state, code)
    assert verdict["cause"] == cause and verdict["hint"], verdict
    assert host.view()["standing"] == "failing"
    return verdict


def run(fleet: Fleet) -> None:
    guarded, unguarded = fleet.enrol("guarded", "unguarded")

    with fleet.subtest("another process holds the activation lock"):
        fleet.push("second")
        for host in (guarded, unguarded):
            host.sh("mkdir -p /run/nixos")
            host.sh(f"systemd-run --unit=holder -E PATH flock {ACTIVATION_LOCK} sleep infinity")
            host.machine.wait_until_succeeds(f"lslocks --output PATH | grep {ACTIVATION_LOCK}", 60)
            fails(host, "partial", "partial_git_only", "activation_lock_held")
            host.is_on("base")
            host.sh("systemctl stop holder")

    with fleet.subtest("the boot loader step fails, and the profile is put back"):
        fleet.push("failing-boot-loader")
        fails(unguarded, "partial", "partial_git_only", "bootloader")
        unguarded.is_on("base")
        # Under the guard that step comes last, once the running system has been confirmed.
        fails(guarded, "failed", "activation_failed", "bootloader")
        guarded.is_on("failing-boot-loader", profile="base")

    with fleet.subtest("a secret will not decrypt, and the guard goes back"):
        fleet.push("undecryptable-secret")
        verdict = fails(guarded, "rolled_back", "activation_failed", "secret_decryption")
        assert "no identity matched" in "\n".join(verdict["error_lines"]), verdict
        guarded.activated_once("undecryptable-secret")
        guarded.is_on("failing-boot-loader", profile="base")

    with fleet.subtest("without the guard the system link moves, and still it is a failure"):
        fails(unguarded, "failed", "activation_failed", "secret_decryption")
        unguarded.is_on("undecryptable-secret")
        assert unguarded.view()["system"]["status"] == "error", unguarded.view()

    with fleet.subtest("a failed unit's exit 4 does not hide the script's failure"):
        fleet.push("undecryptable-secret-and-unit")
        verdict = fails(unguarded, "failed", "activation_failed", "secret_decryption")
        assert verdict["exit_code"] == 4
