//! Living under a path prefix. Proxies differ in whether they remove it, so both forms are served.

use axum::http::Uri;

/// `None` if the URI is not below the prefix.
pub fn without_prefix(uri: &Uri, prefix: &str) -> Option<Uri> {
    let rest = uri.path_and_query()?.as_str().strip_prefix(prefix)?;
    rest.starts_with('/').then(|| rest.parse().ok())?
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_whole_segments_are_removed(
            prefix in "(/[a-z.]{1,8}){1,3}",
            rest in "(/[a-z0-9%.]{0,8}){1,4}(\\?[a-z=&/]{1,9})?",
        ) {
            let inner = |uri: String| without_prefix(&uri.parse().unwrap(), &prefix);
            prop_assert_eq!(inner(format!("{prefix}{rest}")), Some(rest.parse().unwrap()));
            prop_assert_eq!(inner(format!("{prefix}x{rest}")), None);
        }
    }
}
