//! Reading what git prints.

use nixfleet_core::{
    model::{names::CommitId, time::Moment},
    text,
};
use nixfleet_protocol::api::CommitView;

/// What [`commit`] reads.
pub const COMMIT_FORMAT: &str = "--format=%H%x00%ct%x00%an%x00%s";

pub fn commit(described: &str) -> Option<CommitView> {
    let mut fields = described.trim_end_matches('\n').splitn(4, '\0');
    Some(CommitView {
        id: fields.next()?.parse().ok()?,
        committed_at: Moment::from_seconds(fields.next()?.parse().unwrap_or(0)),
        author: text::one_line(fields.next()?, 100),
        subject: text::one_line(fields.next()?, 200),
    })
}

/// Finds a ref in the output of `git ls-remote`, which also lists any ref whose name ends the same.
pub fn remote_ref(listing: &str, wanted: &str) -> Option<CommitId> {
    let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
    refs.find(|&(_, name)| name == wanted)?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_commit_becomes_plain_text(
            id in "[0-9a-f]{40}",
            date in any::<i64>(),
            author in "[^\0]{0,150}",
            subject in "(?s).{0,300}",
        ) {
            let view = commit(&format!("{id}\0{date}\0{author}\0{subject}\n")).unwrap();
            prop_assert_eq!(view.id.as_str(), id);
            prop_assert!(!(view.author + &view.subject).contains(char::is_control));
        }

        #[test]
        fn a_ref_that_only_ends_the_same_is_passed_over(id in "[0-9a-f]{40}", branch in "[a-z/]{1,9}") {
            let wanted = format!("refs/heads/{branch}");
            let decoy = format!("{}\trefs/heads/a/{wanted}\n", "0".repeat(40));
            prop_assert_eq!(remote_ref(&decoy, &wanted), None);
            prop_assert_eq!(remote_ref(&format!("{decoy}{id}\t{wanted}\n"), &wanted), id.parse().ok());
        }
    }
}
