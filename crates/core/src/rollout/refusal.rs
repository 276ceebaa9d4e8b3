//! Why a rollout may say no.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    BadPlan(String),
    #[error("no host matches; give names, globs or tags of hosts that the dashboard knows")]
    NoHosts,
    /// It may be an old one, which the caller can [`super::Rollouts::insert`].
    #[error("there is no such rollout")]
    NotLoaded,
    #[error("{0}")]
    NotAllowed(String),
}

impl Refusal {
    pub fn code(&self) -> &'static str {
        match self {
            Self::BadPlan(_) => "bad_request",
            Self::NoHosts => "no_hosts",
            Self::NotLoaded => "not_found",
            Self::NotAllowed(_) => "not_allowed",
        }
    }
}
