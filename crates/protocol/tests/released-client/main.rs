//! A client that was written against the last release. Most of the test is that it compiles.
//!
//! `scripts/test release` compiles it against the release too, so it cannot be bent to fit a change.

/// The type has these fields or variants. Unless `; _` ends the list, it has no other variants.
macro_rules! shape {
    ($whole:ty: $($path:path { $($field:tt: $type:ty),* }),+ $(; $others:pat)?) => {
        let _ = |it: &$whole| {
            match it {
                $($path { .. } => {})+
                $($others => {})?
            }
            $($(if let $path { $field: value, .. } = it {
                // Behind `Some`, no reference is coerced to another type.
                let found = Some(value);
                let _: Option<&$type> = found;
            })*)+
        };
    };
}

macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<T: $($bounds)+>() {}
        check::<$type>();
    }};
}

/// What the list of items names without a path.
mod from_elsewhere {
    pub use std::{
        collections::BTreeMap,
        error::Error,
        fmt::{Debug, Display},
        hash::Hash,
        str::FromStr,
    };

    pub use serde::{Serialize, de::DeserializeOwned};
}

#[allow(unused, irrefutable_let_patterns, clippy::all, reason = "it is only there to be compiled")]
#[rustfmt::skip]
mod items;
mod requests;
