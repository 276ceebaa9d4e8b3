use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::*;

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn split(limit: usize, reads: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<String> {
    let mut lines = Vec::new();
    let mut splitter = LineSplitter::new(limit);
    for read in reads {
        splitter.push(read.as_ref(), |line| lines.push(line.to_owned()));
    }
    splitter.finish(|line| lines.push(line.to_owned()));
    lines
}

fn redactor(secrets: &[&str]) -> Redactor {
    let mut redactor = Redactor::default();
    secrets.iter().for_each(|secret| redactor.add(secret));
    redactor
}

#[test]
fn only_colour_gets_through() {
    let cases = [
        ("\x1b[1;31mred\x1b[0m\tü→\n", "\x1b[1;31mred\x1b[0m\tü→\n"),
        ("\x1b[38:2::1:2:3mx", "\x1b[38:2::1:2:3mx"),
        ("\x1b[38;5;8;48;2;5;6;8mx", "\x1b[38;5;8;48;2;5;6;8mx"),
        ("\x1b[8ma\x1b[1;05mb\x1b[38;5;1;6mc", "abc"),
        ("a\x1b[2J\x1b[?25l\x1b[>4;2m\x1bc\x1b(Bb", "ab"),
        ("\x1b]0;title\x07a\x1b]8;;https://example.org\x1b\\link\x1b]8;;\x1b\\", "alink"),
        ("\x1b]0;never ended\nnext", "\nnext"),
        ("a\0\x08\x7f\r\u{9b}\u{202e}\u{2066}b\x1b", "ab"),
        ("\x1b\x1b[2J[2J", "[2J"),
    ];
    for (text, expected) in cases {
        assert_eq!(clean(text), expected, "{text:?}");
    }
    assert_eq!(plain("\x1b[31;1merror:\x1b[0m no"), "error: no");
    assert!(matches!(clean("\x1b[1mnothing to do\n"), Cow::Borrowed(_)));
}

#[test]
fn one_line_folds_and_cuts() {
    assert_eq!(one_line("  a\n\tb  \x1b[1mc ", 5), "a b c");
    assert_eq!(one_line("größer", 4), "grö…");
    assert_eq!(one_line("text", 0), "");
}

#[test]
fn lines_survive_how_programs_write_them() {
    let cases: [(&[u8], &[&str]); 7] = [
        (b"a\n\nno newline", &["a", "", "no newline"]),
        (b"dos\r\nssh\r\r\n", &["dos", "ssh"]),
        (b" 10%\r 50%\r100%, done.\nlast\r", &["100%, done.", "last"]),
        (b"a\0b \xff\xfe\n", &["ab \u{fffd}\u{fffd}"]),
        ("\x1b[32m✓\x1b[0m\x1b[K\n".as_bytes(), &["\x1b[32m✓\x1b[0m"]),
        (b"some words then a-secret-token\n", &["some words then ", "a-secret-token"]),
        ("€€€€€€€€".as_bytes(), &["€€€€€€", "€€"]),
    ];
    for (bytes, lines) in cases {
        assert_eq!(split(20, [bytes]), lines);
        assert_eq!(split(20, bytes.chunks(1)), lines);
    }
}

#[test]
fn a_break_leaves_no_half_of_an_escape() {
    assert_eq!(split(8, [b"\xff\xff\x1b[1mx\n"]), ["\u{fffd}\u{fffd}", "1mx"]);
}

#[test]
fn an_endless_line_comes_out_as_it_goes_in() {
    let mut splitter = LineSplitter::new(1000);
    let mut emitted = 0;
    splitter.push(&vec![b'x'; 100_001], |line| emitted += line.len());
    assert_eq!(emitted, 100_000);
}

#[test]
fn secrets_and_url_credentials_are_masked() {
    let redactor = redactor(&["hunter2", "ter2000", "", "ab", "line one\nline two"]);
    let cases = [
        ("hunter2000 and hunter2", "*** and ***"),
        ("about line two", "about ***"),
        ("'https://me:p@ss@example.org/a@b'", "'https://***@example.org/a@b'"),
        ("git+https://token@example.org", "git+https://***@example.org"),
        (
            "ssh://git@example.org ssh://me:pw@example.org",
            "ssh://git@example.org ssh://***@example.org",
        ),
        ("https://example.org me@example.org", "https://example.org me@example.org"),
    ];
    for (text, expected) in cases {
        assert_eq!(redactor.apply(text), expected);
    }
    assert!(!format!("{redactor:?}").contains("hunter"));
}

const HOSTILE: &str = "(\x1b|\x1b\\[|\x1b\\]|[0-9;m]{1,3}|[\r\n\x07\u{9b}\u{202e} ]|.){0,60}";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn cleaning_leaves_nothing_to_clean(text in HOSTILE) {
        let cleaned = clean(&text);
        assert_eq!(clean(&cleaned), cleaned);
        assert_eq!(plain(&cleaned), plain(&text));
        assert_eq!(cleaned.matches('\n').count(), text.matches('\n').count());
        assert!(!plain(&text).contains(|c: char| c.is_control() && !"\n\t".contains(c)));
    }

    #[test]
    fn where_reads_fall_makes_no_difference(
        parts in vec(prop_oneof![HOSTILE.prop_map(String::into_bytes), vec(any::<u8>(), 0..40)], 0..5),
        read in 1..50_usize,
        limit in 4..60_usize,
    ) {
        let bytes = parts.concat();
        let lines = split(limit, [&bytes]);
        assert_eq!(split(limit, bytes.chunks(read)), lines);
        for line in lines {
            assert!(line.len() <= limit && !line.contains('\n') && clean(&line) == line, "{line:?}");
        }
    }

    #[test]
    fn breaking_a_line_loses_nothing(line in "[a-zé€😀 ]{0,200}", limit in 4..60_usize) {
        assert_eq!(split(limit, [&line]).concat(), line);
    }

    #[test]
    fn no_secret_is_left(secret in "[ab]{4,6}", text in "([ab]{1,8}|://|@| ){0,20}") {
        assert!(!redactor(&[&secret]).apply(&text).contains(&secret));
    }
}
