//! Completions and man pages, generated from the definitions that parse the command line.

use std::{fs, path::Path};

use clap::Command;
use clap_complete::Shell;

use crate::{
    error::{Error, Exit, Result},
    ui,
};

pub fn completions(mut cli: Command, shell: Shell) -> Exit {
    // Into a buffer, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "nixfleet", &mut script);
    ui::print_output(&String::from_utf8_lossy(&script));
    Exit::Success
}

pub fn man_pages(cli: Command, directory: &Path) -> Result<Exit> {
    fs::create_dir_all(directory).and_then(|()| clap_mangen::generate_to(cli, directory)).map_err(
        |error| Error::usage(format!("cannot write to {}: {error}", directory.display())),
    )?;
    Ok(Exit::Success)
}
