//! No host is lost and no verdict is false, whatever fails.

mod crashes;
mod fault_run;
mod guard;
mod liveness;
mod preflight;
mod subversion;
