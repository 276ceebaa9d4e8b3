//! How the four platforms differ: what to build, where it is installed and what activates it.

use std::{env, fs, path::PathBuf, process::Command};

use nixfleet_core::{host::report::Platform, model::store_path::StorePath};

use crate::config::Config;

const CURRENT_SYSTEM: &str = "/run/current-system";

/// NixOS's actions. The other platforms have only `Switch`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Switch,
    /// Activate, and leave the boot loader alone.
    Test,
    Boot,
    Check,
    DryActivate,
}

pub struct Driver {
    pub platform: Platform,
    /// The flake attribute of this host's system.
    pub attribute: String,
    configured_profile: Option<PathBuf>,
}

impl Driver {
    pub fn new(config: &Config) -> Self {
        // Quoted, so that a name may contain dots.
        let name = format!("\"{}\"", config.configuration());
        let attribute = match (&config.profile, config.platform) {
            (Some(profile), _) => profile.attribute.trim().to_owned(),
            (None, Platform::Darwin) => format!("darwinConfigurations.{name}.system"),
            (None, Platform::HomeManager) => format!("homeConfigurations.{name}.activationPackage"),
            (None, _) => format!("nixosConfigurations.{name}.config.system.build.toplevel"),
        };
        let configured_profile = config.profile.as_ref().map(|profile| profile.path.clone());
        Self { platform: config.platform, attribute, configured_profile }
    }

    pub fn is_nixos(&self) -> bool {
        self.platform == Platform::Nixos
    }

    pub fn has_specialisations(&self) -> bool {
        matches!(self.platform, Platform::Nixos | Platform::HomeManager)
    }

    /// An activation that fails there leaves the link on the system before.
    pub fn moves_its_link_last(&self) -> bool {
        matches!(self.platform, Platform::Darwin | Platform::HomeManager)
    }

    pub fn profile(&self) -> PathBuf {
        match (&self.configured_profile, self.platform) {
            (Some(path), _) => path.clone(),
            (None, Platform::HomeManager) => home_manager_profile(),
            (None, _) => nix_profiles().join("system"),
        }
    }

    /// The link that an activation moves, where the platform has one.
    pub fn running_link(&self) -> Option<PathBuf> {
        match self.platform {
            Platform::Nixos | Platform::Darwin => Some(CURRENT_SYSTEM.into()),
            Platform::HomeManager => Some(state_home().join("home-manager/gcroots/current-home")),
            Platform::Profile | Platform::Unknown => None,
        }
    }

    pub fn expected_agent_file(&self) -> &'static str {
        match self.platform {
            Platform::HomeManager => "home-files/.config/nixfleet/expected-agent.json",
            _ => "etc/nixfleet/expected-agent.json",
        }
    }

    /// The program that activates `system`. Without it, what was built is no system at all.
    pub fn activator(&self, system: &StorePath) -> PathBuf {
        system.as_path().join(match self.platform {
            Platform::Nixos => "bin/switch-to-configuration",
            Platform::Darwin | Platform::HomeManager => "activate",
            Platform::Profile | Platform::Unknown => "bin/activate",
        })
    }

    /// Before 25.11, home-manager moves the profile itself.
    pub fn sets_its_own_profile(&self, system: &StorePath) -> bool {
        self.platform == Platform::HomeManager && !system.as_path().join("gen-version").exists()
    }

    pub fn activation(&self, system: &StorePath, action: Action) -> Command {
        let mut command = Command::new(self.activator(system));
        match self.platform {
            Platform::Nixos => {
                command.env("NIXOS_INSTALL_BOOTLOADER", "0").arg(match action {
                    Action::Switch => "switch",
                    Action::Test => "test",
                    Action::Boot => "boot",
                    Action::Check => "check",
                    Action::DryActivate => "dry-activate",
                });
            }
            Platform::Darwin if has_user_activation(system) => {
                command = Command::new("/bin/sh");
                command.args([
                    "-c",
                    r#""$0/activate-user" && exec "$0/activate""#,
                    system.as_str(),
                ]);
            }
            Platform::HomeManager => {
                // Its headings are read, and it would translate them.
                command.env("LANGUAGE", "en");
                if !self.sets_its_own_profile(system) {
                    command.args(["--driver-version", "1"]);
                }
            }
            _ => {}
        }
        command
    }
}

/// nix-darwin had a second script until 24.11, and has shipped a stub in its place since.
fn has_user_activation(system: &StorePath) -> bool {
    fs::read_to_string(system.as_path().join("activate-user"))
        .is_ok_and(|script| !script.contains("# nix-darwin: deprecated"))
}

fn nix_profiles() -> PathBuf {
    PathBuf::from(env::var_os("NIX_STATE_DIR").unwrap_or("/nix/var/nix".into())).join("profiles")
}

fn state_home() -> PathBuf {
    let set = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    set.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".local/state"))
}

/// Where home-manager itself would look.
fn home_manager_profile() -> PathBuf {
    let own = state_home().join("nix/profiles");
    let shared = env::var_os("USER").map(|user| nix_profiles().join("per-user").join(user));
    shared.filter(|shared| !own.is_dir() && shared.is_dir()).unwrap_or(own).join("home-manager")
}
