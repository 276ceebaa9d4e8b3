//! Whether a system was meant for this machine, as far as its host name tells.

use std::fs;

use nixfleet_core::{host::report::Platform, model::store_path::StorePath};

/// What a machine is called until its own configuration names it.
const UNNAMED: [&str; 3] = ["nixos", "localhost", "(none)"];

/// The names that a machine goes by.
pub struct Names<'a> {
    pub present: String,
    /// A switch does not rename the running kernel, so this may differ from `present`.
    pub of_running_system: Option<String>,
    pub enrolled: &'a str,
    /// Its configuration's name in the flake.
    pub configuration: &'a str,
}

impl Names<'_> {
    pub fn include(&self, name: &str) -> bool {
        let is_fresh_install = UNNAMED.iter().any(|it| is_same(it, &self.present));
        let own = [&self.present, self.enrolled].into_iter();
        own.chain(self.of_running_system.as_deref())
            .chain(is_fresh_install.then_some(self.configuration))
            .any(|own| is_same(own, name))
    }
}

pub fn of_machine() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// `None` if the system leaves the name to DHCP, or to whatever it was.
pub fn of_system(platform: Platform, system: &StorePath) -> Option<String> {
    let read = |file| fs::read_to_string(system.as_path().join(file)).ok();
    let name = match platform {
        Platform::Nixos => read("etc/hostname")?,
        Platform::Darwin => set_by_script(&read("activate")?)?.to_owned(),
        _ => return None,
    };
    Some(name.trim().to_owned()).filter(|name| !name.is_empty())
}

fn set_by_script(script: &str) -> Option<&str> {
    let name = script.lines().find_map(|it| it.trim().strip_prefix("scutil --set HostName "))?;
    Some(name.trim_matches(['\'', '"']))
}

/// `web1` is `Web1.example.org`.
fn is_same(one: &str, other: &str) -> bool {
    let label = |name: &str| name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    label(one) == label(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(present: &str) -> Names<'static> {
        let of_running_system = Some("renamed".to_owned());
        Names { present: present.into(), of_running_system, enrolled: "web1", configuration: "www" }
    }

    #[test]
    fn a_machine_answers_to_its_own_names_only() {
        let named = machine("Rack7.example.org");
        assert!(["rack7", "web1", "WEB1.lan", "renamed"].iter().all(|name| named.include(name)));
        assert!(["db1", "web10", "www", "nixos"].iter().all(|name| !named.include(name)));
    }

    #[test]
    fn a_fresh_install_also_takes_its_configurations_name() {
        assert!(machine("nixos").include("www") && machine("nixos").include("web1"));
        assert!(!machine("nixos").include("db1"));
    }

    #[test]
    fn a_macs_name_is_read_from_its_activation_script() {
        let script = "scutil --set ComputerName 'My Mac'\n  scutil --set HostName 'studio'\n";
        assert_eq!(set_by_script(script), Some("studio"));
        assert_eq!(set_by_script("scutil --set LocalHostName studio"), None);
    }
}
