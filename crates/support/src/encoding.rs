//! Small text files as editors really save them.

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    path::Path,
};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

/// Far above any config or secret, and it stops a wrong path from filling memory.
const LARGEST_FILE: u64 = 4 << 20;

/// Reads UTF-8 or UTF-16, and turns every kind of line end into a newline.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(io::Error::new(ErrorKind::FileTooLarge, "it is larger than 4 MiB"));
    }
    // Version 0.1 read UTF-16 with no mark, and a host that cannot read its token is out of reach.
    let unmarked = match bytes[..] {
        [1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, is_malformed) = unmarked.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if is_malformed && let Some(index) = text.lines().position(|line| line.contains('\u{fffd}')) {
        let problem = format!("line {} is not UTF-8; save the file as UTF-8", index + 1);
        return Err(io::Error::new(ErrorKind::InvalidData, problem));
    }
    Ok(text)
}
