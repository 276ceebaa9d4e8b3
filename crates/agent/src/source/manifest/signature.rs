//! Whether a publisher that this host trusts has signed a manifest, as ssh-keygen sees it.

use std::{
    fs::{self, File},
    process::Command,
};

use nixfleet_core::{
    diagnosis::{failure::Cause, halt::Halt},
    publication::manifest::{NAMESPACE, SignedManifest},
};
use nixfleet_support::{encoding::read_text, files::create_private_dir};

use super::Manifests;
use crate::job::program::{Program, Ran};

const TEXT: &str = "text";
const SIGNATURE: &str = "signature";
const SIGNERS: &str = "allowed_signers";

impl Manifests<'_> {
    pub(super) fn check_signature(&mut self, signed: &SignedManifest) -> Result<(), Halt> {
        self.lay_out(signed)?;
        let listed = self.ssh_keygen(&["find-principals", "-f", SIGNERS])?;
        for name in listed.stdout.lines() {
            let verify = ["verify", "-n", NAMESPACE, "-f", SIGNERS, "-I", name];
            if self.ssh_keygen(&verify)?.succeeded() {
                self.work.out.say(&format!("the manifest has a good signature by {name}"));
                return Ok(());
            }
        }

        // It is refused either way. This tells whether the signature is good for some other key.
        let alone = self.ssh_keygen(&["check-novalidate", "-n", NAMESPACE])?;
        if !alone.succeeded() {
            let message = "the manifest was altered after it was signed, or is not signed as one";
            let hint = "Publish the commit again. `nixfleet publish` sends no such manifest, so \
                        find out who can write to the dashboard and its database.";
            return Err(alone.quoted_in(Halt::new(Cause::AlteredManifest, message, hint)));
        }
        let key = alone.stdout.split_whitespace().next_back().unwrap_or_default();
        let message = format!("the manifest is signed by {key}, which this host does not trust");
        let hint = format!(
            "Publish with a key that {} lists, on a line of the form `NAME KEY-TYPE KEY` whose \
             options allow it. To add a key, publish that change with one that is trusted.",
            self.publishers.display()
        );
        Err(listed.quoted_in(Halt::new(Cause::ForeignManifest, message, hint)))
    }

    /// The list is copied too, since ssh-keygen reads it in no encoding but plain UTF-8.
    fn lay_out(&self, signed: &SignedManifest) -> Result<(), Halt> {
        let signers = read_text(self.publishers).map_err(|error| {
            let file = self.publishers.display();
            let message = format!("`manifest.allowed_signers_file`: cannot read {file}: {error}");
            let hint = "Put the publishers' keys in that file on the host.";
            Halt::new(Cause::UnknownSigner, message, hint)
        })?;
        let directory = self.scratch("");
        let files = [(TEXT, &signed.text), (SIGNATURE, &signed.signature), (SIGNERS, &signers)];
        create_private_dir(&directory)
            .and_then(|()| {
                files.into_iter().try_for_each(|(name, text)| fs::write(directory.join(name), text))
            })
            .map_err(|error| Halt::io("write", &directory, &error))
    }

    fn ssh_keygen(&mut self, arguments: &[&str]) -> Result<Ran, Halt> {
        let text = self.scratch(TEXT);
        let input = File::open(&text).map_err(|error| Halt::io("read", &text, &error))?;
        let mut command = Command::new("ssh-keygen");
        command.current_dir(self.scratch("")).arg("-Y").args(arguments).args(["-s", SIGNATURE]);
        self.work.run(Program::query(command).reading(input))
    }
}
