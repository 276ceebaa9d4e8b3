//! Validators: pure functions that allow a command, and that judge it afterwards.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::state::Code;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub valid: bool,
    pub code: Code,
    pub message: String,
}
