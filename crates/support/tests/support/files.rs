use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, Stdio},
};

use nixfleet_support::{
    files::{DirLock, create_private_dir, write_atomic},
    secret::Secret,
    tls,
};
use tempfile::TempDir;

use crate::{as_people_save_it, saved};

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_token_reads_the_same_however_it_was_saved() {
    for bytes in as_people_save_it(" s3cret/+=\n") {
        assert_eq!(Secret::read("token_file", &saved(bytes).1).unwrap().expose(), "s3cret/+=");
    }
}

#[test]
fn a_bad_token_file_is_named_by_its_key_and_never_shown() {
    let read = |path: &Path| Secret::read("token_file", path).unwrap_err();
    let cases = [
        (read(Path::new("/absent")), "/absent does not exist"),
        (read(Path::new("hunter2")), "that file does not exist"),
        (read(&saved("\r\n").1), "is empty"),
        (read(&saved("hunter2\nX-Header: 1").1), "one line"),
        (read(Path::new("/")), "cannot be read"),
    ];
    for (error, expected) in cases {
        let said = error.to_string();
        assert!(said.starts_with("`token_file`: ") && said.contains(expected), "{said}");
        assert!(!said.contains("hunter2"), "{said}");
    }
}

#[test]
fn generated_secrets_differ_and_hide() {
    let [one, other] = ["nf_"; 2].map(Secret::generate);
    assert_ne!(one.expose(), other.expose());
    assert!(one.expose().starts_with("nf_") && one.expose().len() == 67);
    assert_eq!(format!("{one:?}"), "Secret(***)");
}

#[test]
fn writes_are_private_and_leave_no_draft() {
    let root = TempDir::new().unwrap();
    let dir = root.path().join("a/b");
    create_private_dir(&dir).unwrap();
    let file = dir.join("file");
    write_atomic(&file, b"old").unwrap();
    write_atomic(&file, b"new").unwrap();
    fs::create_dir(dir.join("in-the-way")).unwrap();
    write_atomic(&dir.join("in-the-way"), b"new").unwrap_err();

    assert_eq!(fs::read(&file).unwrap(), b"new");
    assert_eq!((mode(&dir), mode(&file)), (0o700, 0o600));
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 2);
}

#[test]
fn a_directory_has_one_holder_and_a_child_is_not_it() {
    let dir = TempDir::new().unwrap();
    let lock = DirLock::acquire(dir.path()).unwrap();
    let refusal = DirLock::acquire(dir.path()).unwrap_err().to_string();
    assert!(refusal.contains(&format!("(pid {})", std::process::id())), "{refusal}");

    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    drop(lock);
    DirLock::acquire(dir.path()).unwrap();
    child.wait().unwrap();
}

#[test]
fn a_ca_file_must_hold_a_certificate_but_the_system_need_not() {
    let error = tls::client_config(Some(&saved("not PEM").1)).unwrap_err();
    assert!(error.to_string().contains("holds no certificate"), "{error}");
    tls::client_config(None).unwrap();
}
