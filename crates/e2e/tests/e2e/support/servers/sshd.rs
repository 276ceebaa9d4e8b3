//! A real OpenSSH server that lets one key in, as the user who runs the tests.

use std::{
    fs,
    path::{Path, PathBuf},
};

use nixfleet_e2e::*;

/// Quoting goes through a shell and through ssh's own parser, so the paths try both.
const AWKWARD: &str = "it's 100% \"ssh\"";

pub struct Sshd {
    pub key: PathBuf,
    pub wrong_key: PathBuf,
    pub known_hosts: PathBuf,
    pub no_known_hosts: PathBuf,
    /// Lists another key for this server.
    pub outdated_known_hosts: PathBuf,
    user: String,
    port: Port,
    _process: Process,
}

impl Sshd {
    pub fn start(sandbox: &Sandbox) -> Self {
        let port = Port::reserve();
        let number = port.address.port();
        let file = |name: &str, text: &str| sandbox.write(Path::new(AWKWARD).join(name), text);
        let generate = |name: &str| {
            sandbox.command("ssh-keygen").args(["-t", "ed25519", "-N", "", "-f", name]).succeeds();
            let read =
                |suffix| fs::read_to_string(sandbox.path(format!("{name}{suffix}"))).unwrap();
            (file(name, &read("")), format!("[127.0.0.1]:{number} {}", read(".pub")))
        };
        let [(key, _), (wrong_key, wrong_host), (_, host)] =
            ["client", "stranger", "server"].map(generate);

        // As root, sshd wants the directory that its service would have made.
        let _ = fs::create_dir("/run/sshd");
        let root = sandbox.root().display();
        let config = format!(
            "ListenAddress {}\nHostKey {root}/server\nAuthorizedKeysFile {root}/client.pub\n\
             AuthenticationMethods publickey\nStrictModes no\nPidFile none\n",
            port.address,
        );
        let mut sshd = sandbox.command("/usr/sbin/sshd");
        let process = sandbox
            .spawn("sshd", sshd.args(["-D", "-e", "-f"]).arg(sandbox.write("sshd_config", config)));
        process.prints("Server listening");
        Self {
            key,
            wrong_key,
            known_hosts: file("known_hosts", &host),
            no_known_hosts: file("no_known_hosts", ""),
            outdated_known_hosts: file("outdated_known_hosts", &wrong_host),
            user: sandbox.command("id").arg("-un").succeeds(),
            port,
            _process: process,
        }
    }

    pub fn url(&self, repository: impl AsRef<Path>) -> String {
        format!("ssh://{}@{}{}", self.user, self.port.address, repository.as_ref().display())
    }

    /// The options with which `ssh 127.0.0.1` gets in.
    pub fn ssh_options(&self, sandbox: &Sandbox) -> String {
        // The files' usual paths would need quoting, for the shell and again for ssh.
        let known_hosts = sandbox.write("known_hosts", fs::read(&self.known_hosts).unwrap());
        let (key, port) = (sandbox.path("client"), self.port.address.port());
        let (key, known_hosts, user) = (key.display(), known_hosts.display(), &self.user);
        format!("-F none -l {user} -p {port} -i {key} -o UserKnownHostsFile={known_hosts}")
    }

    /// The `[repo]` keys for a key and a list of hosts.
    pub fn settings(key: &Path, known_hosts: &Path) -> String {
        let [key, known_hosts] = [key, known_hosts].map(|path| json!(path));
        format!("repo.ssh_key_file = {key}\nrepo.known_hosts_file = {known_hosts}")
    }
}
