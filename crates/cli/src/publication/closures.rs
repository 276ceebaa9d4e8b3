//! What systems are made of, packed for the dashboard.

use std::collections::{BTreeMap, HashMap};

use nixfleet_core::{
    model::store_path::StorePath,
    publication::closures::{Closures, Contents, ListedSystem},
};

pub fn pack(systems: BTreeMap<StorePath, Contents>) -> Closures {
    let (mut packed, mut places) = (Closures::default(), HashMap::new());
    for (system, Contents { closure, boot_parts }) in systems {
        let mut members = Vec::new();
        for (path, size) in closure {
            let place = places.entry(path.clone()).or_insert_with(|| {
                packed.paths.push((path, size));
                packed.paths.len() as u32 - 1
            });
            members.push(*place);
        }
        packed.systems.push(ListedSystem { system, members, boot_parts });
    }
    packed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_path_is_listed_once_and_nothing_is_lost() {
        let path = |name: &str| -> StorePath {
            format!("/nix/store/{}-{name}", "a".repeat(32)).parse().unwrap()
        };
        let system = |name: &str| {
            let closure = [(path(name), 1), (path("glibc-2.40"), 30)].into();
            (path(name), Contents { closure, boot_parts: vec![name.to_owned()] })
        };
        let systems = BTreeMap::from(["db", "web"].map(system));
        let packed = pack(systems.clone());
        assert_eq!(packed.paths.len(), 3);
        let unpacked = packed.systems.iter().map(|it| (it.system.clone(), packed.contents(it)));
        assert_eq!(unpacked.collect::<BTreeMap<_, _>>(), systems);
    }
}
