//! Small text files as editors really save them.

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    path::Path,
};

/// Far above any config or secret, and it stops a wrong path from filling memory.
const LARGEST_FILE: u64 = 4 << 20;

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(io::Error::new(ErrorKind::FileTooLarge, "it is larger than 4 MiB"));
    }
    decode(&bytes).map(|text| normalise(&text))
}

/// Drops a byte-order mark, and turns every kind of line end into a newline.
pub(crate) fn normalise(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

fn decode(bytes: &[u8]) -> io::Result<String> {
    let invalid = |problem: String| io::Error::new(ErrorKind::InvalidData, problem);
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => u16::from_be_bytes,
        _ => {
            return str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
                let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
                invalid(format!("line {line} is not UTF-8; save the file as UTF-8"))
            });
        }
    };
    let (pairs, odd_byte) = bytes.as_chunks();
    String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>())
        .ok()
        .filter(|_| odd_byte.is_empty())
        .ok_or_else(|| invalid("it is neither UTF-8 nor UTF-16; save it as UTF-8".to_owned()))
}
