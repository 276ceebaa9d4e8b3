//! `[[group]]`: a tag whose hosts must not all be away at once, or that goes after another.

use nixfleet_core::{model::names::Tag, rollout::Group};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupConfig {
    tag: Tag,
    max_unavailable: Option<u32>,
    #[serde(default)]
    after: Vec<Tag>,
}

impl GroupConfig {
    pub fn group(&self) -> Group {
        let Self { tag, max_unavailable, after } = self;
        Group { tag: tag.clone(), max_unavailable: *max_unavailable, after: after.clone() }
    }
}

/// The first key that cannot work, with the reason.
pub(super) fn flaw(groups: &[Group]) -> Option<(&'static str, String)> {
    let alone = groups.iter().enumerate().find_map(|(at, Group { tag, max_unavailable, .. })| {
        if groups[..at].iter().any(|it| it.tag == *tag) {
            Some(("group", format!("names the tag {tag} twice; keep one table for each tag")))
        } else {
            let problem =
                format!("is 0 for {tag}, so none of its hosts could switch; make it at least 1");
            (*max_unavailable == Some(0)).then_some(("group.max_unavailable", problem))
        }
    });
    alone.or_else(|| Some(("group.after", cycle(groups)?)))
}

pub(super) fn cycle(groups: &[Group]) -> Option<String> {
    let tags: Vec<_> = Group::cycle(groups)?.into_iter().map(Tag::as_str).collect();
    Some(format!(
        "has a cycle, so none could go first: {}; remove one of these",
        tags.join(" after ")
    ))
}
