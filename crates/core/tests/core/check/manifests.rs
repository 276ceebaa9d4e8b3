//! The pre-checks of a host that takes its systems from manifests.

use nixfleet_core::{
    command::{
        check::{Check, pre, pre::Situation},
        request::{CommandKind, Request},
        state::Code,
    },
    host::status::Target,
};

use crate::fixtures::*;

/// The host runs commit 1, and commit 2 is published for `good` and, with an error, for `bad`.
fn check(attribute: &str, request: &Request, target: &Target) -> Check {
    let situation = Situation {
        online: true,
        busy_with: None,
        facts: &facts(on_manifests(report(1, 1), attribute)),
        target,
        freeze: None,
        trial: None,
        destination: None,
        publications: &publications([manifest(2, "good bad!")]),
    };
    pre::check(request, &situation)
}

#[test]
fn a_commit_with_no_system_for_the_host_is_refused_even_by_force() {
    let target = Target::At(commit(2));
    for command in [CommandKind::Pull, CommandKind::Build, CommandKind::PullSwitch] {
        for force in [false, true] {
            let request = Request { force, ..Request::new(command) };
            let [good, bad, absent] =
                ["good", "bad", "absent"].map(|it| check(it, &request, &target));
            assert_eq!([good.valid, bad.valid, absent.valid], [true, false, false]);
            assert_eq!([bad.code, absent.code], [Code::PublishFailed, Code::NotPublished]);
            assert!(bad.message.ends_with("undefined variable"), "{}", bad.message);
            assert!(absent.message.contains("absent at 0202020; run `nixfleet publish`"));
        }
    }
}

#[test]
fn what_needs_no_manifest_is_not_refused_for_the_lack_of_one() {
    let switch = Request::new(CommandKind::PullSwitch);
    assert_eq!(check("absent", &switch, &Target::At(commit(1))).code, Code::AlreadyCurrent);
    assert!(check("absent", &Request::new(CommandKind::Test), &Target::Unknown).valid);
    assert_eq!(check("good", &switch, &Target::Unknown).code, Code::NotPublished);
}
