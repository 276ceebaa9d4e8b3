//! Why an activation stops, on NixOS, nix-darwin and home-manager.

use crate::diagnosis::{
    failure::Cause,
    rule::{ACTIVATION, Rule},
};

const APPS_DENIED: &[&str] = &["permission denied when trying to update apps"];
const SUDO_ASKED: &[&str] =
    &["sudo: a terminal is required", "sudo: a password is required", "sudo: no tty present"];

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    Rule::new(Cause::ActivationLockHeld, ACTIVATION, &["could not acquire lock"])
    .says("another activation is running on the host")
    .hint("Wait for it to end, then switch again. `fuser /run/nixos/switch-to-configuration.lock` \
           names the process."),

    Rule::new(Cause::SecretDecryption, ACTIVATION, &[
        "failed to decrypt", "error getting data key", "no identity matched any of the recipients",
        "no readable identities found", "no matching keys found", "snippet 'setupsecrets*' failed",
        "snippet 'agenixinstall' failed",
    ])
    .says("a secret would not decrypt")
    .hint("Encrypt it for this host's key (`sops updatekeys FILE` or `agenix --rekey`), and check \
           that the private key is on the host."),

    Rule::new(Cause::FilesInTheWay, ACTIVATION, &["unexpected files in /etc"])
    .says("files that nix-darwin does not manage are in the way in /etc")
    .hint("Check the files listed, rename each to NAME.before-nix-darwin, and switch again."),

    Rule::new(Cause::FilesInTheWay, ACTIVATION, &["existing file*would be clobbered by backing up"])
    .hint("That is the backup of an earlier switch. Move it away, or set \
           `home-manager.overwriteBackup = true`, and switch again."),

    Rule::new(Cause::FilesInTheWay, ACTIVATION, &[
        "existing file*is in the way", "existing file*would be clobbered",
    ])
    .hint("Move that file away, or set `force = true` on it. Or have such files backed up, links \
           excepted: set `services.nixfleet-agent.backupFileExtension` (the agent's \
           `backup_file_extension`), or `home-manager.backupFileExtension` where home-manager is \
           a module of the system."),

    Rule::new(Cause::AppManagement, ACTIVATION, APPS_DENIED)
    .along_with("home-manager requires")
    .says("macOS does not let the agent change the apps that home-manager has copied")
    .hint("Every switch will stop here. Turn `targets.darwin.copyApps` off, and \
           `targets.darwin.linkApps` on with a new `directory`, as docs/macos.md shows."),

    Rule::new(Cause::AppManagement, ACTIVATION, APPS_DENIED)
    .says("macOS does not let the agent change the apps in /Applications/Nix Apps")
    .hint("Every switch will stop here while that folder holds an app. Have the apps linked \
           instead, as docs/macos.md shows. Or move them from `environment.systemPackages` to \
           `homebrew.casks`, and apply that commit with `darwin-rebuild switch` at the Mac."),

    Rule::new(Cause::PasswordNeeded, ACTIVATION, SUDO_ASKED)
    .along_with("homebrew bundle...")
    .says("Homebrew called sudo, and nobody was there to give the password")
    .hint("Install, upgrade or remove that cask with `brew` in a terminal at the Mac, and switch \
           again. With `homebrew.onActivation.upgrade` off, a cask that is installed asks no more."),

    Rule::new(Cause::PasswordNeeded, ACTIVATION, SUDO_ASKED)
    .says("a step called sudo, and nobody was there to give the password")
    .hint("An agent has no terminal. Take that step out of the activation, or allow its command \
           without a password in sudoers."),

    Rule::new(Cause::FullDiskAccess, ACTIVATION, &["could not write domain"])
    .hint("macOS protects those settings from the agent, at every switch. Take them out of \
           `system.defaults` or `targets.darwin.defaults`, and set them at the Mac."),

    Rule::new(Cause::FullDiskAccess, ACTIVATION, &["full disk access"])
    .says("macOS wants Full Disk Access for this change")
    .hint("Apply this commit once with `darwin-rebuild switch` in a terminal at the Mac."),

    Rule::new(Cause::Bootloader, ACTIVATION, &["failed to install bootloader"])
    .says("the bootloader could not be installed")
    .hint("Check that /boot is mounted, writable and has room, then switch again."),

    Rule::new(Cause::PreSwitchCheck, ACTIVATION, &["changes to critical components of the system"])
    .says("this change cannot be applied to a running system")
    .hint("Install it for the next boot, and reboot the host."),

    Rule::new(Cause::PreSwitchCheck, ACTIVATION, &["pre-switch check*failed"])
    .says("a pre-switch check refused the new system")
    .hint("Its output says why. The checks are defined in `system.preSwitchChecks`."),

    Rule::new(Cause::MissingProgram, ACTIVATION, &[": command not found"])
    .hint("Refer to that program by its store path in the activation script."),
];
