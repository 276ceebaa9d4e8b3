//! The paths under which version 0.1 offered these items, and which its clients still use.

pub use crate::{
    command::{job, log, request, state},
    diagnosis::{classify, failure},
    host::{diff, facts, identity, report, status},
    model::{access, names, selection, store_path, time},
};

pub mod check {
    pub use crate::{command::check::*, host::freshness};
}

pub mod guard {
    pub use crate::switch::guard::{Position as Standing, SoFar as Evidence, *};
}

pub mod lifecycle {
    pub use crate::command::lifecycle::{Reaction as Step, *};
}
