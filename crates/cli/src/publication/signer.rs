//! Signing manifests with ssh-keygen.

use std::path::Path;

use nixfleet_core::publication::manifest::{NAMESPACE, SignedManifest};
use nixfleet_support::{files::write_atomic, secret::Secret};
use tokio::process::Command;

use crate::{
    error::{Error, Result},
    tool::{self, Scratch},
};

pub struct Signer(Secret);

impl Signer {
    /// It tries the key at once, as the real signature may be an hour of building away.
    pub async fn with(key: &Path) -> Result<Self> {
        let signer = Self(Secret::read_lines("--key", key).map_err(Error::usage)?);
        signer.sign("This is no manifest.".to_owned()).await?;
        Ok(signer)
    }

    pub async fn sign(&self, text: String) -> Result<SignedManifest> {
        // ssh-keygen refuses a key as CI tends to hand it over: readable by all, or without its
        // last line end. So it gets a private copy, for as long as it runs.
        let scratch = Scratch::create()?;
        let key = scratch.path.join("key");
        write_atomic(&key, self.0.expose().as_bytes())
            .map_err(|error| Error::io("write", &key, &error))?;
        let mut command = Command::new("ssh-keygen");
        command.args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"]).arg(&key);
        let output = tool::run(&mut command, text.as_bytes()).await?;
        let signature = tool::answer(&output).map_err(|complaint| {
            Error::usage(format!(
                "--key: cannot sign with it; name a private SSH key, or the public half of one \
                 that ssh-agent holds (ssh-keygen says: {complaint})"
            ))
        })?;
        Ok(SignedManifest { text, signature })
    }
}
