//! What to tell an operator whose agent has not come back.

use super::Command;
use crate::{command::request::CommandKind, host::report::ServiceManager};

/// The likeliest first.
pub fn likely_causes(command: &Command) -> Vec<&'static str> {
    let mut causes = vec![
        "The agent failed to start.",
        "The network is down, or the new system blocks the way to the dashboard.",
        "The host is rebooting, asleep or switched off.",
    ];
    if command.request.command == CommandKind::Reboot {
        causes.rotate_right(1);
    } else if !command.job.activated {
        let busy = "The job is still building or activating, and the host is too busy to answer.";
        causes.insert(if command.job.cleared { causes.len() } else { 0 }, busy);
    }
    causes
}

/// What to run on the host: look at the service, read its log, check the link, restart it.
pub fn host_commands(manager: ServiceManager) -> Vec<&'static str> {
    match manager {
        ServiceManager::Systemd => vec![
            "systemctl status nixfleet-agent",
            "journalctl -u nixfleet-agent -n 100",
            "sudo nixfleet-agent doctor",
            "sudo systemctl restart nixfleet-agent",
        ],
        ServiceManager::SystemdUser => vec![
            "systemctl --user status nixfleet-agent",
            "journalctl --user -u nixfleet-agent -n 100",
            "nixfleet-agent doctor",
            "systemctl --user restart nixfleet-agent",
        ],
        ServiceManager::Launchd => vec![
            "sudo launchctl print system/org.nixos.nixfleet-agent",
            "tail -n 100 /var/log/nixfleet-agent.log",
            "sudo nixfleet-agent doctor",
            "sudo launchctl kickstart -k system/org.nixos.nixfleet-agent",
        ],
        ServiceManager::LaunchdUser => vec![
            "launchctl print gui/$UID/org.nix-community.home.nixfleet-agent",
            "tail -n 100 ~/Library/Logs/nixfleet-agent.log",
            "nixfleet-agent doctor",
            "launchctl kickstart -k gui/$UID/org.nix-community.home.nixfleet-agent",
        ],
        ServiceManager::None | ServiceManager::Unknown => {
            vec!["pgrep -fl nixfleet-agent", "nixfleet-agent doctor"]
        }
    }
}
