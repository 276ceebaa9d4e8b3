//! Someone who publishes: an SSH key for manifests, and a binary cache with a key of its own.

use std::{fs, path::PathBuf, process::Command, time::SystemTime};

use nixfleet_core::{
    model::{
        names::{Attribute, CommitId},
        store_path::StorePath,
    },
    publication::manifest::{MOST_ANCESTORS, Manifest, NAMESPACE, SignedManifest},
};
use nixfleet_protocol::api::PublishOrder;

use crate::{Api, CommandExt, Fleet, Outcome, Repo, Response, Sandbox, os::files::read_lossy};

/// All of a fleet share one Nix store. So a host fetches only what has been [evicted](Self::evict),
/// and a build that a publisher does counts as that host's [`Stage::Build`](crate::Stage::Build).
pub struct Publisher {
    sandbox: Sandbox,
    directory: PathBuf,
}

impl Publisher {
    /// The one that hosts [on manifests](crate::HostSpec::on_manifests) trust.
    pub fn trusted(sandbox: &Sandbox) -> Self {
        Self::named(sandbox, "ci")
    }

    /// Its keys are made when it is first asked for.
    pub fn named(sandbox: &Sandbox, name: &str) -> Self {
        let directory = sandbox.path("publishers").join(name);
        let this = Self { sandbox: sandbox.clone(), directory };
        if !this.directory.exists() {
            fs::create_dir_all(this.cache()).expect("room on disk");
            let mut ssh_keygen = sandbox.command("ssh-keygen");
            ssh_keygen.args(["-qt", "ed25519", "-N", "", "-f"]).arg(this.key()).succeeds();
            let public = read_lossy(&this.directory.join("key.pub"));
            sandbox.write(this.allowed_signers(), format!("{name} {public}"));

            let mut nix_store = sandbox.command("nix-store");
            nix_store.current_dir(&this.directory).arg("--generate-binary-cache-key");
            nix_store.args([name, "cache-key", "cache-key.pub"]).succeeds();
        }
        this
    }

    /// The private key that signs manifests.
    pub fn key(&self) -> PathBuf {
        self.directory.join("key")
    }

    /// A file that names this publisher alone.
    pub fn allowed_signers(&self) -> PathBuf {
        self.directory.join("allowed-signers")
    }

    /// The cache's directory.
    pub fn cache(&self) -> PathBuf {
        self.directory.join("cache")
    }

    /// For reading. What is copied to this URL has no signature.
    pub fn cache_url(&self) -> String {
        format!("file://{}?compression=none", self.cache().display())
    }

    /// For `--to`. What is copied to this URL is signed.
    pub fn signing_cache_url(&self) -> String {
        format!("{}&secret-key={}", self.cache_url(), self.directory.join("cache-key").display())
    }

    /// The lines of nix.conf with which a host fetches from this cache.
    pub fn nix_settings(&self) -> String {
        let key = read_lossy(&self.directory.join("cache-key.pub"));
        format!("substituters = {}\ntrusted-public-keys = {}\n", self.cache_url(), key.trim())
    }

    /// Whether the cache has a path.
    pub fn holds(&self, path: &StorePath) -> bool {
        self.entry_of(path).exists()
    }

    /// The file by which the cache offers a path.
    pub fn entry_of(&self, path: &StorePath) -> PathBuf {
        let name = path.as_path().file_name().unwrap_or_default().to_string_lossy();
        let hash = name.split('-').next().unwrap_or_default();
        self.cache().join(format!("{hash}.narinfo"))
    }

    // Through `nixfleet publish`.

    /// `nixfleet publish` in the work tree, with key and cache, and with no attribute yet.
    pub fn command(&self, fleet: &Fleet) -> Command {
        let mut command = fleet.cli_command();
        command.current_dir(fleet.repo.work_tree()).args(["publish", "--key"]).arg(self.key());
        command.args(["--to", &self.signing_cache_url()]);
        command
    }

    /// Publishes the work tree's commit for these hosts, or with `*` for all. Then it evicts their
    /// systems.
    #[track_caller]
    pub fn publish(&self, fleet: &Fleet, hosts: &[&str]) -> Outcome {
        let mut command = self.command(fleet);
        for host in hosts {
            let pattern = if *host == "*" { "hosts.*" } else { &format!("hosts.\"{host}\"") };
            command.args(["--attribute", pattern]);
        }
        let outcome = command.outcome();
        let store = fs::read_dir(self.sandbox.path("nix/store")).expect("Nix has run");
        let paths = store.flatten().filter_map(|it| StorePath::containing(&it.path()));
        let systems: Vec<_> =
            paths.filter(|it| it.name().starts_with("system-") && self.holds(it)).collect();
        systems.iter().for_each(|system| self.evict(system));
        outcome
    }

    // By hand, for manifests that `nixfleet publish` would never make.

    /// What a run for `main` would sign. It builds the systems, and moves them to the cache.
    #[track_caller]
    pub fn manifest(&self, repo: &Repo, commit: &CommitId, hosts: &[&str]) -> Manifest {
        let stock = |host: &&str| {
            let system = repo.build(host, commit);
            let copy = ["copy", "--to", &self.signing_cache_url(), system.as_str()];
            self.sandbox.command("nix").args(copy).succeeds();
            self.evict(&system);
            (Self::attribute(host), system)
        };
        let show = |format: &str| repo.git(["show", "--no-patch", format, commit.as_str()]);
        let history = repo.git(["rev-list", "--skip=1", commit.as_str()]);
        let ancestors = history.lines().take(MOST_ANCESTORS);
        Manifest {
            commit: commit.clone(),
            branch: "main".parse().expect("it is a branch"),
            committed_at: show("--format=%ct").parse().expect("git prints seconds"),
            ancestors: ancestors.map(|it| it.parse().expect("git prints commit ids")).collect(),
            subject: show("--format=%s"),
            published_at: SystemTime::now().into(),
            systems: hosts.iter().map(stock).collect(),
            errors: Default::default(),
            tests: None,
            nixpkgs_date: None,
        }
    }

    /// That of a host's system, as a manifest spells it.
    pub fn attribute(host: &str) -> Attribute {
        format!("hosts.\"{host}\"").parse::<Attribute>().expect("it is an attribute").plain()
    }

    #[track_caller]
    pub fn sign(&self, manifest: &Manifest) -> SignedManifest {
        self.sign_in(NAMESPACE, nixfleet_protocol::encode(manifest))
    }

    #[track_caller]
    pub fn sign_in(&self, namespace: &str, text: String) -> SignedManifest {
        let file = self.sandbox.write(self.directory.join("to-sign"), &text);
        let mut ssh_keygen = self.sandbox.command("ssh-keygen");
        ssh_keygen.args(["-Y", "sign", "-n", namespace, "-f"]).arg(self.key());
        ssh_keygen.stdin(fs::File::open(file).expect("it was just written"));
        SignedManifest { text, signature: ssh_keygen.outcome().exits(0).stdout }
    }

    /// Takes a path out of the store, unless a host still needs it.
    pub fn evict(&self, path: &StorePath) {
        self.sandbox.command("nix-store").args(["--delete", path.as_str()]).outcome();
    }
}

impl Fleet {
    /// The one that hosts on manifests trust.
    pub fn publisher(&self) -> Publisher {
        Publisher::trusted(&self.sandbox)
    }

    /// Publishes the work tree's commit for every host, which must succeed.
    #[track_caller]
    pub fn publish(&self) -> Outcome {
        self.publisher().publish(self, &["*"]).exits(0)
    }
}

impl Api {
    /// Uploads one manifest, which may be refused.
    #[track_caller]
    pub fn upload(&self, manifest: SignedManifest) -> Response {
        self.post("/manifests", &PublishOrder { manifests: vec![manifest] })
    }
}
