"""An agent that is a systemd user unit is alive after a home-manager switch."""

import shlex

from harness import Fleet
from harness.waiting import PATIENCE

INSTALL = (
    "$(nix-build --no-out-link /etc/fleet-test/flake/vm-tests/stand-in"
    " --argstr scenario home-manager --argstr system base"
    " --attr homeConfigurations.laptop.activationPackage)/activate"
)
AGENT_PID = "systemctl --user show --value --property MainPID nixfleet-agent"
GENERATION = "/home/alice/.local/state/home-manager/gcroots/current-home"
PROFILE = "/home/alice/.local/state/nix/profiles/home-manager"


def run(fleet: Fleet) -> None:
    fleet.start()
    laptop = fleet.host("laptop")

    def as_alice(command: str) -> str:
        session = "env XDG_RUNTIME_DIR=/run/user/$(id -u alice) HOME=/home/alice"
        return laptop.sh(f"cd /; runuser -u alice -- {session} bash -ec {shlex.quote(command)}")

    def is_on(system: str) -> None:
        assert as_alice("cat ~/.config/fleet-test/system") == system
        assert as_alice(f"readlink -f {PROFILE}") == as_alice(f"readlink -f {GENERATION}")
        view = laptop.view()
        assert view["running_system"] == as_alice(f"readlink -f {GENERATION}"), view
        assert view["standing"] == "current", view
        executable = as_alice(f"readlink /proc/$({AGENT_PID})/exe")
        assert executable == f"{view['expected_agent']['store_path']}/bin/nixfleet-agent"

    laptop.machine.wait_until_succeeds("test -S /nix/var/nix/daemon-socket/socket", PATIENCE)
    laptop.sh("loginctl enable-linger alice; systemctl start user@$(id -u alice)")
    as_alice(INSTALL)
    laptop.wait_online()

    with fleet.subtest("a change of configuration"):
        pid = as_alice(AGENT_PID)
        fleet.push("second")
        laptop.update()
        is_on("second")
        assert as_alice(AGENT_PID) != pid

    with fleet.subtest("a change of the agent's own unit"):
        fleet.push("new-agent")
        laptop.update("goal_achieved_with_agent")
        is_on("new-agent")

    with fleet.subtest("with lingering it is back after a reboot, and nobody logs in"):
        laptop.cut_power()
        laptop.comes_back()
        is_on("new-agent")
