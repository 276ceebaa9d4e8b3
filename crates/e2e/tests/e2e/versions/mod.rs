//! What has been released keeps working.

mod formats;
