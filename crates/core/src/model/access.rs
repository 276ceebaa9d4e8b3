//! Who may do what.

words! {
    /// Each role can do all that the ones before it can.
    pub enum Role {
        /// Reads everything but accounts, tokens and the audit log.
        Viewer = "viewer",
        /// Runs commands and rollouts.
        Operator = "operator",
        /// Manages accounts, tokens and the credentials of hosts.
        Admin = "admin",
    }
}
