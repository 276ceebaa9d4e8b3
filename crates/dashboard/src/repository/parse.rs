//! Reading what git prints.

use std::collections::BTreeMap;

use nixfleet_core::{
    model::{branches::Commit, names::CommitId, time::Moment},
    text,
};

/// What [`commit`] reads.
pub const COMMIT_FORMAT: &str = "--format=%H%x00%P%x00%ct%x00%an%x00%s";
/// Makes `git for-each-ref` print what `git ls-remote` does.
pub const REF_FORMAT: &str = "--format=%(objectname)%09%(refname)";

pub fn commit(line: &str) -> Option<Commit> {
    let mut fields = line.splitn(5, '\0');
    Some(Commit {
        id: fields.next()?.parse().ok()?,
        parents: fields.next()?.split(' ').filter_map(|id| id.parse().ok()).collect(),
        committed_at: Moment::from_seconds(fields.next()?.parse().unwrap_or(0)),
        author: text::one_line(fields.next()?, 100),
        subject: text::one_line(fields.next()?, 200),
    })
}

/// By their whole names, since `git ls-remote` also lists any ref whose name ends the same.
pub fn refs(listing: &str) -> BTreeMap<String, CommitId> {
    let refs = listing.lines().filter_map(|line| line.split_once('\t'));
    refs.filter_map(|(id, name)| Some((name.to_owned(), id.parse().ok()?))).collect()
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
            let view = commit(&format!("{id}\0{id} {id}\0{date}\0{author}\0{subject}")).unwrap();
            prop_assert_eq!((view.id.as_str(), view.parents.len()), (id.as_str(), 2));
            prop_assert!(!(view.author + &view.subject).contains(char::is_control));
        }

        #[test]
        fn a_ref_that_only_ends_the_same_is_passed_over(id in "[0-9a-f]{40}", branch in "[a-z/]{1,9}") {
            let wanted = format!("refs/heads/{branch}");
            let decoy = format!("{}\trefs/heads/a/{wanted}\n", "0".repeat(40));
            prop_assert_eq!(refs(&decoy).remove(&wanted), None);
            prop_assert_eq!(refs(&format!("{decoy}{id}\t{wanted}\n")).remove(&wanted), id.parse().ok());
        }
    }
}
