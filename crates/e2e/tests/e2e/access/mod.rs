//! Who may do what, and who may speak for a host.

mod accounts;
mod administration;
mod enrolment;
mod limits;
mod routes;
