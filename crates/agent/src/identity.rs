//! Which agent this is.

use std::{
    env,
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use nixfleet_core::{host::identity::AgentIdentity, model::store_path::StorePath};
use sha2::{Digest, Sha256};

/// This executable. It is resolved once, since a switch moves the links that led to it.
pub fn executable() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        let path = env::current_exe().unwrap_or_else(|_| "nixfleet-agent".into());
        path.canonicalize().unwrap_or(path)
    })
}

pub fn of_this_process(source_commit: &str) -> AgentIdentity {
    AgentIdentity {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        source_commit: source_commit.to_owned(),
        store_path: StorePath::containing(executable()),
        binary_hash: binary_hash().unwrap_or_default(),
    }
}

fn binary_hash() -> io::Result<String> {
    // Linux can open what is really running, even if the file has been replaced since.
    let mut file = File::open("/proc/self/exe").or_else(|_| File::open(executable()))?;
    let mut hash = Sha256::new();
    io::copy(&mut file, &mut hash)?;
    Ok(hex::encode(hash.finalize()))
}
