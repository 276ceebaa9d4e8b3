//! The servers around a fleet, all on loopback: a real sshd and Gitea, and stand-ins for a forge, a
//! cache, a proxy and a dashboard.

mod cache;
mod dashboard;
mod forge;
mod gitea;
mod http;
mod proxy;
mod sshd;
mod statuses;

use std::{path::PathBuf, sync::Arc};

use nixfleet_e2e::*;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

pub use cache::{Cache, Fault};
pub use dashboard::StandInDashboard;
pub use forge::Forge;
pub use gitea::Gitea;
pub use http::{Head, answering, in_front_of, serve};
pub use proxy::Proxy;
pub use sshd::Sshd;
pub use statuses::StatusApi;

/// Names that resolve nowhere, so that whatever reaches them must have gone through the proxy.
pub const FLEET_NAME: &str = "fleet.invalid";
pub const FORGE_NAME: &str = "forge.invalid";

/// A private certificate authority.
pub struct Authority {
    pub file: PathBuf,
    key: PathBuf,
    sandbox: Sandbox,
}

pub struct Certificate {
    pub file: PathBuf,
    pub key: PathBuf,
}

impl Authority {
    pub fn new(sandbox: &Sandbox, name: &str) -> Self {
        let [file, key] = ["pem", "key"].map(|kind| sandbox.path(format!("{name}.{kind}")));
        new_key(sandbox, name, &key).args(["-x509", "-out"]).arg(&file).succeeds();
        Self { file, key, sandbox: sandbox.clone() }
    }

    /// For 127.0.0.1 and the names above, and not for `localhost`. With 0 days it expires at once.
    pub fn issue(&self, days: u32) -> Certificate {
        let [file, key, request] =
            ["crt", "key", "csr"].map(|kind| self.file.with_extension(format!("{days}.{kind}")));
        let names = format!(
            "subjectAltName=IP:127.0.0.1,DNS:{FLEET_NAME},DNS:{FORGE_NAME},DNS:api.{FORGE_NAME}"
        );
        new_key(&self.sandbox, "server", &key)
            .args(["-addext", &names, "-out"])
            .arg(&request)
            .succeeds();
        let mut sign = self.sandbox.command("openssl");
        sign.args(["x509", "-req", "-copy_extensions", "copy", "-days", &days.to_string()]);
        sign.arg("-in").arg(request).arg("-CA").arg(&self.file).arg("-CAkey").arg(&self.key);
        sign.arg("-out").arg(&file).succeeds();
        Certificate { file, key }
    }
}

impl Certificate {
    pub fn server_config(&self) -> Arc<ServerConfig> {
        let chain = vec![CertificateDer::from_pem_file(&self.file).unwrap()];
        let key = PrivateKeyDer::from_pem_file(&self.key).unwrap();
        let config = ServerConfig::builder_with_provider(nixfleet_support::tls::provider());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        Arc::new(config.with_single_cert(chain, key).unwrap())
    }

    /// Restarts the dashboard with this certificate. The harness's own client speaks no TLS.
    pub fn serve(&self, dashboard: &Dashboard) {
        let Self { file, key } = self;
        dashboard.configure(&format!("tls = {{ cert_file = {file:?}, key_file = {key:?} }}"));
        dashboard.restart();
    }
}

fn new_key(sandbox: &Sandbox, name: &str, key: &std::path::Path) -> std::process::Command {
    let mut command = sandbox.command("openssl");
    command.args(["req", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]);
    command.args(["-subj", &format!("/CN={name}"), "-keyout"]).arg(key);
    command
}

/// Pushes a flake whose systems cannot be evaluated without the input at `url`.
///
/// `lock` is `nix flake lock` with whatever access the input needs. It gets a store and a cache of
/// its own, so that a host has to fetch the input for itself.
pub fn push_flake_with_input(
    fleet: &Fleet,
    url: &str,
    lock: impl FnOnce(&mut std::process::Command),
) {
    fleet.repo.git(["mv", "flake.nix", "systems.nix"]);
    let flake = r#"{
        inputs.private = { url = "URL"; flake = false; };
        outputs = { self, private }:
          builtins.seq (builtins.readFile "${private}/value") ((import ./systems.nix).outputs { inherit self; });
    }"#;
    fleet.repo.write("flake.nix", flake.replace("URL", url));
    fleet.repo.git(["add", "--all"]);
    let mut nix = fleet.sandbox.command("nix");
    nix.args(["flake", "lock"]).current_dir(fleet.repo.work_tree());
    for variable in ["NIX_STORE_DIR", "NIX_STATE_DIR", "XDG_CACHE_HOME"] {
        nix.env(variable, fleet.sandbox.path("laptop").join(variable));
    }
    lock(&mut nix);
    nix.succeeds();
    fleet.repo.bump();
}

/// Makes the repository `private` beside the fleet's own, with one file named `value`.
pub fn private_repository(sandbox: &Sandbox) -> PathBuf {
    sandbox.write("private/value", "private\n");
    let script = "git init --initial-branch=main && git add . && git commit --message Start";
    sandbox.command("sh").args(["-c", script]).current_dir(sandbox.path("private")).succeeds();
    sandbox.path("private")
}
