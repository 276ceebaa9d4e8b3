//! A Mac or a home, with systems whose activation installs files and services as the real one does.
//!
//! If `NIXFLEET_TEST_PLATFORMS` names a `flake.nix`, that builds the systems instead of the stand-in.

use std::{
    collections::BTreeMap,
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use nixfleet_e2e::*;

use super::{NAME, fleet_on};
use crate::support::mounts::{UNSHARE, can_mount};

const SYSTEMS: [&str; 3] = ["old", "new", "third"];

pub struct Machine {
    pub fleet: Fleet,
    is_mac: bool,
}

/// Every system has a file and a service of its own, and its own version of a shared one of each.
pub struct Spec(pub Value);

pub fn system(name: &str) -> Spec {
    let version = format!("version-{name}");
    Spec(json!({
        "files": { "shared": version, format!("{name}/own"): version },
        "services": { "shared": version, name: version },
        "user_services": {},
        "patches": {},
        "sets_profile": false,
        "early": "",
        "midway": "",
        "late": "",
    }))
}

impl Spec {
    /// A script that runs after the checks, before any file or service has changed.
    pub fn early(mut self, script: &str) -> Self {
        self.0["early"] = script.into();
        self
    }

    /// A script that runs after the files have changed, before the services do.
    pub fn midway(mut self, script: &str) -> Self {
        self.0["midway"] = script.into();
        self
    }

    /// A script that runs after the files and services have changed, before the link moves.
    pub fn late(mut self, script: &str) -> Self {
        self.0["late"] = script.into();
        self
    }

    /// A generation of a home-manager that moves the profile itself.
    pub fn before_25_11(mut self) -> Self {
        self.0["sets_profile"] = true.into();
        self
    }

    pub fn with(mut self, kind: &str, name: &str, text: &str) -> Self {
        self.0[kind][name] = text.into();
        self
    }
}

impl Machine {
    pub fn home(config: &str) -> Self {
        let machine = Self::new("home-manager", config);
        machine.host().agent.start();
        machine.host().online();
        machine
    }

    /// `None` where there are no mount namespaces.
    pub fn mac(config: &str) -> Option<Self> {
        let machine = can_mount().then(|| Self::new("darwin", config))?;
        let (host, sandbox) = (machine.host(), &machine.fleet.sandbox);
        for directory in ["private/run", "Library/LaunchDaemons", "Users/me/Library/LaunchAgents"] {
            fs::create_dir_all(machine.disk(directory)).unwrap();
        }
        symlink("private/run", machine.disk("run")).unwrap();
        sandbox.write(machine.disk("etc/passwd"), "root:x:0:0::/:\nme:x:0:0::/Users/me:\n");
        sandbox.write(machine.disk("sbin/launchctl"), include_str!("stand-in/launchctl.sh"));
        symlink("/sbin/launchctl", host.path("bin/launchctl")).unwrap();
        symlink(machine.profile(), machine.disk("run/profile")).unwrap();

        let enter = sandbox.write(host.path("enter"), include_str!("stand-in/enter.sh"));
        let agent = host.running_system().as_path().join("bin/nixfleet-agent");
        let root = machine.disk("");
        let wrapper = format!("#!/bin/sh\nexec {UNSHARE} {enter:?} {root:?} {agent:?} \"$@\"\n");
        sandbox.write(host.path("wrapped/bin/nixfleet-agent"), wrapper);
        fs::remove_file(host.path("current")).unwrap();
        symlink(host.path("wrapped"), host.path("current")).unwrap();
        host.agent.start();
        host.online();
        Some(machine)
    }

    fn new(platform: &str, config: &str) -> Self {
        let machine = Self { fleet: fleet_on(platform), is_mac: platform == "darwin" };
        machine.host().configure(config);
        fs::create_dir_all(machine.disk("running")).unwrap();
        let repo = &machine.fleet.repo;
        match env::var_os("NIXFLEET_TEST_PLATFORMS") {
            Some(flake) => repo.write("flake.nix", fs::read(flake).unwrap()),
            None => repo.write("flake.nix", include_str!("stand-in/flake.nix")),
        }
        repo.write("activate-darwin.sh", include_str!("stand-in/activate-darwin.sh"));
        repo.write("activate-home.sh", include_str!("stand-in/activate-home.sh"));
        machine
    }

    pub fn host(&self) -> &Host {
        self.fleet.host(NAME)
    }

    /// Where the test finds a path that the Mac has at `/`.
    pub fn disk(&self, path: &str) -> PathBuf {
        self.host().path("disk").join(path)
    }

    /// A path in `/etc` or in the home.
    pub fn file(&self, name: &str) -> PathBuf {
        if self.is_mac { self.disk("etc") } else { self.host().path("home") }.join(name)
    }

    /// Puts a file there that no system manages.
    pub fn write(&self, name: &str, text: &str) {
        let _ = fs::remove_file(self.file(name));
        self.fleet.sandbox.write(self.file(name), text);
    }

    /// A dangling link reads as empty.
    pub fn read(&self, name: &str) -> Option<String> {
        let file = self.file(name);
        file.symlink_metadata().ok()?;
        let target = fs::read_link(&file).unwrap_or(file);
        let on_disk =
            target.strip_prefix("/etc").map_or(target.clone(), |it| self.file("").join(it));
        Some(fs::read_to_string(on_disk).unwrap_or_default())
    }

    pub fn profile(&self) -> PathBuf {
        match self.is_mac {
            true => self.fleet.sandbox.path("nix/var/profiles/system"),
            false => self.file(".local/state/nix/profiles/home-manager"),
        }
    }

    pub fn link(&self) -> PathBuf {
        match self.is_mac {
            true => self.disk("run/current-system"),
            false => self.file(".local/state/home-manager/gcroots/current-home"),
        }
    }

    pub fn switch(&self, Spec(mut spec): Spec) -> Run {
        spec["name"] = NAME.into();
        spec["system"] = format!("{}-linux", env::consts::ARCH).into();
        spec["path"] = env::var("PATH").unwrap().into();
        spec["home"] = json!(self.host().path("home"));
        spec["running"] = json!(self.disk("running"));
        self.fleet.repo.write("system.json", spec.to_string());
        self.fleet.repo.push("Change the system");
        self.host().run(CommandKind::PullSwitch)
    }

    /// Switches, and returns the system.
    #[track_caller]
    pub fn install(&self, spec: Spec) -> PathBuf {
        self.switch(spec).succeeds();
        self.link().canonicalize().unwrap()
    }

    /// The files and services are those of the system called `name`, and of no other.
    #[track_caller]
    pub fn assert_has_only(&self, name: &str) {
        let own = Some(format!("version-{name}"));
        let services = BTreeMap::from([name, "shared"].map(|it| (it.to_owned(), own.clone())));
        assert_eq!(versions(&self.disk("running")), services, "what is running");
        if self.is_mac {
            let mut installed = versions(&self.disk("Library/LaunchDaemons"));
            installed.extend(versions(&self.disk("Users/me/Library/LaunchAgents")));
            installed.remove("activate-system");
            assert_eq!(installed, services, "what would start at the next boot");
        }
        assert_eq!(self.read("shared"), own);
        for other in SYSTEMS {
            let expected = own.clone().filter(|_| other == name);
            assert_eq!(self.read(&format!("{other}/own")), expected, "the file of {other}");
        }
    }

    /// The link, the profile and the dashboard all name `system`.
    #[track_caller]
    pub fn assert_is_on(&self, system: &Path) {
        assert_eq!(fs::read_link(self.link()).unwrap().as_os_str(), system.as_os_str());
        assert_eq!(self.profile().canonicalize().unwrap(), system);
        let view = self.host().view().host;
        assert_eq!(view.running_system.unwrap().as_path(), system);
        assert_ne!(view.status.system.status, Health::Error);
    }

    /// Kills every process of the host, and none of them sees another one die.
    pub fn cut_power(&self) {
        let host = self.host();
        host.agent.stop();
        for process in host.processes() {
            process.signal(Signal::STOP);
        }
        wait_until("every process of the host to be gone", || {
            host.processes().into_iter().filter(|it| it.signal(Signal::KILL)).count() == 0
        });
    }
}

/// Each service that has a file in `directory`, and the version in that file.
fn versions(directory: &Path) -> BTreeMap<String, Option<String>> {
    let service = |file: PathBuf| {
        let name = file.file_name().unwrap().to_str().unwrap();
        let text = fs::read_to_string(&file).unwrap();
        let version =
            SYSTEMS.map(|it| format!("version-{it}")).into_iter().find(|it| text.contains(it));
        (name.replace("org.nixos.", "").replace(".plist", ""), version)
    };
    fs::read_dir(directory).unwrap().map(|entry| service(entry.unwrap().path())).collect()
}
