//! Sharing a run's hosts among manifests that are small enough to send to each.

use nixfleet_core::publication::manifest::{MOST_ATTRIBUTES, MOST_BYTES, Manifest};
use nixfleet_protocol::encode;

use super::report::HostResult;

/// The texts to sign. `blank` says all but the systems and errors.
pub fn texts(blank: &Manifest, hosts: &[HostResult]) -> Vec<String> {
    hosts.chunks(MOST_ATTRIBUTES).flat_map(|hosts| fitting(blank, hosts)).collect()
}

fn fitting(blank: &Manifest, hosts: &[HostResult]) -> Vec<String> {
    let systems = hosts.iter().filter_map(|it| Some((it.attribute.clone(), it.system.clone()?)));
    let errors = hosts.iter().filter_map(|it| Some((it.attribute.clone(), it.error.clone()?)));
    let (systems, errors) = (systems.collect(), errors.collect());
    let text = encode(&Manifest { systems, errors, ..blank.clone() });
    if text.len() <= MOST_BYTES || hosts.len() == 1 {
        return vec![text];
    }
    hosts.chunks(hosts.len().div_ceil(2)).flat_map(|half| fitting(blank, half)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifests(hosts: usize, error: &str) -> Vec<(usize, Manifest)> {
        let blank = Manifest {
            commit: "a".repeat(40).parse().unwrap(),
            branch: "main".parse().unwrap(),
            committed_at: 1,
            ancestors: Vec::new(),
            subject: String::new(),
            published_at: Default::default(),
            systems: Default::default(),
            errors: Default::default(),
            tests: None,
            nixpkgs_date: None,
        };
        let host = |number: usize| HostResult {
            name: number.to_string(),
            attribute: format!("hosts.h{number}").parse().unwrap(),
            system: None,
            error: Some(error.to_owned()),
            cached: false,
        };
        let texts = texts(&blank, &(0..hosts).map(host).collect::<Vec<_>>());
        texts.iter().map(|it| (it.len(), serde_json::from_str(it).unwrap())).collect()
    }

    #[test]
    fn a_large_fleet_has_several_manifests() {
        let counts: Vec<_> = manifests(450, "no").iter().map(|(_, it)| it.errors.len()).collect();
        assert_eq!(counts, [200, 200, 50]);
    }

    #[test]
    fn long_errors_make_no_manifest_too_large() {
        let manifests = manifests(200, &"𝄞".repeat(1000));
        assert!(manifests.iter().all(|(bytes, _)| *bytes <= MOST_BYTES));
        assert_eq!(manifests.iter().map(|(_, it)| it.errors.len()).sum::<usize>(), 200);
    }
}
