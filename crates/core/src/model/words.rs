//! Enums that are spelled one way everywhere: in JSON, in the database and on a command line.

/// A word that is not one of an enum's spellings.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{word:?} is not one of: {}", expected.join(", "))]
pub struct UnknownWord {
    pub word: String,
    pub expected: Vec<&'static str>,
}

/// Declares an enum with one spelling per variant.
///
/// `else Variant` adds the variant that stands for any word from a later version. It is read from
/// the wire and from storage, and is never offered to a person or accepted from one.
macro_rules! words {
    // A word is a `tt`: utoipa overlooks a `literal`, and would describe the variant's name instead.
    (
        $(#[$meta:meta])*
        pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:tt,)+ }
        $(else $other:ident)?
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
            $(#[serde(other, rename = "unknown")] $other,)?
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                    $(Self::$other => "unknown",)?
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownWord;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                let known = Self::ALL.iter().copied();
                known.clone().find(|it| it.as_str() == word).ok_or_else(|| $crate::UnknownWord {
                    word: word.to_owned(),
                    expected: known.map(Self::as_str).collect(),
                })
            }
        }
    };
}
