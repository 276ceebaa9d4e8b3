//! The steps of a job whose failures are explained.

/// What was being done. The same words mean different things in different steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Any use of git on the repository.
    Fetch,
    Evaluate,
    Build,
    Activate,
}

impl Step {
    pub(super) fn failed(self) -> &'static str {
        match self {
            Self::Fetch => "fetching the repository failed",
            Self::Evaluate => "evaluation failed",
            Self::Build => "the build failed",
            Self::Activate => "activation failed",
        }
    }
}
