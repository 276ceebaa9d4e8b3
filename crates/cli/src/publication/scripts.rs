//! The commit's test scripts, for hosts that have no clone. The rest of the repository may be
//! private, and stays out of the cache.

use std::{
    collections::BTreeSet,
    fs, io,
    os::unix::fs::symlink,
    path::{Component, Path, PathBuf},
};

use nixfleet_core::model::store_path::StorePath;

use crate::{
    error::{Error, Result},
    flake::{snapshot::Snapshot, store},
    tool::Scratch,
};

/// Adds each `hosts/NAME/tests` beside the flake to the store, with the directories in `more`.
/// `None` if there are none.
pub async fn pack(snapshot: &Snapshot, more: &[PathBuf]) -> Result<Option<StorePath>> {
    let top = snapshot.files();
    let hosts = Path::new(&snapshot.directory).join("hosts");
    let names = top.join(&hosts).read_dir().into_iter().flatten().flatten();
    let usual = names.map(|it| hosts.join(it.file_name()).join("tests"));
    let mut directories: BTreeSet<_> = usual.filter(|it| top.join(it).is_dir()).collect();
    for directory in more {
        let plain: PathBuf = directory.components().filter(|it| *it != Component::CurDir).collect();
        let is_inside = plain.components().all(|it| matches!(it, Component::Normal(_)));
        if !is_inside || !top.join(&plain).is_dir() {
            return Err(Error::usage(format!(
                "--tests-dir: the commit has no directory {}; name one from the top of the \
                 repository",
                directory.display()
            )));
        }
        directories.insert(plain);
    }
    if directories.is_empty() {
        return Ok(None);
    }

    let scratch = Scratch::create()?;
    let packed = scratch.path.join("nixfleet-tests");
    for directory in directories {
        copy(&top, &top.join(&directory), &packed.join(&directory), &[])
            .map_err(|error| Error::io("copy", &directory, &error))?;
    }
    store::add(&packed).await.map(Some)
}

/// Hosts often share scripts by links, so a link within `top` gives way to what it leads to. One
/// that leads out, or back to a directory that is being copied, stays a link.
fn copy(top: &Path, from: &Path, to: &Path, within: &[&Path]) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    let is_fit = |it: &PathBuf| it.starts_with(top) && !within.iter().any(|up| up.starts_with(it));
    match from.canonicalize().ok().filter(is_fit) {
        Some(real) if real.is_dir() => {
            fs::create_dir_all(to)?;
            let within = [within, &[real.as_path()]].concat();
            for entry in real.read_dir()? {
                let name = entry?.file_name();
                copy(top, &real.join(&name), &to.join(&name), &within)?;
            }
            Ok(())
        }
        // Directories may overlap.
        _ if to.symlink_metadata().is_ok() => Ok(()),
        Some(real) => fs::copy(real, to).map(drop),
        None => symlink(from.read_link()?, to),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_followed_unless_they_lead_out_or_around() {
        let scratch = Scratch::create().unwrap();
        let (top, to) = (scratch.path.join("top"), scratch.path.join("to"));
        fs::create_dir_all(top.join("tests")).unwrap();
        fs::write(top.join("shared.sh"), "true").unwrap();
        fs::write(scratch.path.join("private"), "").unwrap();
        for (link, target) in [("in", "../shared.sh"), ("out", "../../private"), ("up", "..")] {
            symlink(target, top.join("tests").join(link)).unwrap();
        }

        copy(&top, &top.join("tests"), &to, &[]).unwrap();
        assert_eq!(fs::read_to_string(to.join("in")).unwrap(), "true");
        assert_eq!(["in", "out", "up"].map(|it| to.join(it).is_symlink()), [false, true, true]);
    }
}
