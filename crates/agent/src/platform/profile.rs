//! Any flake attribute with a `bin/activate`, installed in a profile of the host's choice.

use std::path::PathBuf;

use nixfleet_core::model::store_path::StorePath;

use super::{Generations, Platform};
use crate::config;

pub struct Profile(pub config::Profile);

impl Platform for Profile {
    fn attribute(&self, _name: &str) -> String {
        self.0.attribute.trim().to_owned()
    }

    fn generations(&self) -> Generations {
        Generations::at(self.0.path.clone())
    }

    fn running_link(&self) -> Option<PathBuf> {
        None
    }

    fn activator(&self, system: &StorePath) -> PathBuf {
        system.as_path().join("bin/activate")
    }
}
