use DeploymentState::{Deployed, Failed, RollingOut, Superseded, Waiting};
use nixfleet_core::model::branches::Commit;
use serde_json::json;

use super::*;

const WRITTEN: Answer = Answer::Written { rest: Duration::ZERO };

fn commit(number: u8) -> CommitId {
    format!("{number:02x}").repeat(20).parse().unwrap()
}

fn at(seconds: i64) -> Moment {
    Moment::from_seconds(seconds)
}

/// The tag `prod` is at `current`, on a branch of the commits 1 to 3, which are in these states.
fn update(ledger: &mut Ledger, current: u8, states: &[(u8, DeploymentState)]) {
    let follow = json!({
        "tag": "prod", "hosts": 1, "frozen": 0, "message": "", "approval": false, "warnings": [],
        "current_commit": commit(current),
    });
    let follow: FollowView = serde_json::from_value(follow).unwrap();
    let commit_of = |number: u8| Commit {
        id: commit(number),
        parents: vec![commit(number - 1)],
        subject: String::new(),
        author: String::new(),
        committed_at: at(0),
    };
    let main: Branch = "main".parse().unwrap();
    let tips = [(main.clone(), commit(3))].into();
    let branches = Branches::new(main, tips, [3, 2, 1].map(commit_of).into());
    ledger.update(&follow.tag, &[&follow], &branches, |_, asked| {
        let &(_, state) = states.iter().find(|it| commit(it.0) == *asked).unwrap();
        Status { state, description: String::new(), rollout: None }
    });
}

fn write(ledger: &mut Ledger, seconds: i64, answer: Answer) -> Option<(CommitId, DeploymentState)> {
    let place = ledger.begin(at(seconds))?;
    ledger.end(place, answer, at(seconds));
    Some((ledger.entry(place).commit.clone(), ledger.entry(place).wanted.state))
}

fn write_all(ledger: &mut Ledger) -> Vec<(CommitId, DeploymentState)> {
    std::iter::from_fn(|| write(ledger, 1_000_000, WRITTEN)).collect()
}

fn restarted(ledger: &Ledger) -> Ledger {
    serde_json::from_str(&serde_json::to_string(ledger).unwrap()).unwrap()
}

#[test]
fn only_the_latest_word_is_written_and_only_once() {
    let mut ledger = Ledger::default();
    update(&mut ledger, 1, &[(1, RollingOut)]);
    update(&mut ledger, 1, &[(1, Deployed)]);
    update(&mut ledger, 2, &[(2, RollingOut)]);
    update(&mut ledger, 3, &[(2, Superseded), (3, Failed)]);
    let mut ledger = restarted(&ledger);
    assert_eq!(write_all(&mut ledger), [(commit(1), Deployed), (commit(3), Failed)]);

    let mut ledger = restarted(&ledger);
    update(&mut ledger, 3, &[(3, Failed)]);
    assert_eq!((write_all(&mut ledger), ledger.entries.len()), (Vec::new(), 1));

    let mut ledger = ledger.at("another repository".to_owned());
    update(&mut ledger, 3, &[(3, Failed)]);
    assert_eq!(write_all(&mut ledger), [(commit(3), Failed)]);
}

#[test]
fn nothing_stays_pending_that_was_superseded_or_forced_off_the_branch() {
    for (old, states) in [(1, &[(1, Superseded), (2, Waiting)][..]), (9, &[(2, Waiting)][..])] {
        let mut ledger = Ledger::default();
        update(&mut ledger, old, &[(old, RollingOut)]);
        write_all(&mut ledger);
        update(&mut ledger, 2, states);
        assert_eq!(write_all(&mut ledger), [(commit(old), Superseded), (commit(2), Waiting)]);
    }
}

#[test]
fn a_success_that_a_crash_left_unconfirmed_is_taken_back() {
    let mut ledger = Ledger::default();
    update(&mut ledger, 1, &[(1, Failed)]);
    write_all(&mut ledger);
    update(&mut ledger, 1, &[(1, Deployed)]);
    ledger.begin(at(0)).unwrap();
    let mut ledger = restarted(&ledger);
    update(&mut ledger, 1, &[(1, Failed)]);
    assert_eq!(write_all(&mut ledger), [(commit(1), Failed)]);
}

#[test]
fn a_host_that_flaps_cannot_use_up_the_statuses_and_leave_a_success() {
    let (mut ledger, mut written) = (Ledger::default(), Vec::new());
    for state in [Failed, Deployed].into_iter().cycle().take(1200) {
        update(&mut ledger, 1, &[(1, state)]);
        written.extend(write_all(&mut ledger));
    }
    assert_eq!((written.len(), written.last()), (901, Some(&(commit(1), Failed))));
}

#[test]
fn a_rate_limit_is_waited_out_even_across_a_restart() {
    let limited = |wait| Answer::Limited { why: "slow down".to_owned(), wait };
    let mut ledger = Ledger::default();
    update(&mut ledger, 1, &[(1, Deployed)]);
    write(&mut ledger, 0, limited(Duration::ZERO)).unwrap();
    assert_eq!(ledger.begin(at(59)), None);
    write(&mut ledger, 60, limited(Duration::ZERO)).unwrap();
    assert_eq!(ledger.begin(at(179)), None);
    write(&mut ledger, 180, limited(Duration::from_secs(3000))).unwrap();

    let mut ledger = restarted(&ledger);
    assert_eq!(ledger.begin(at(3179)), None);
    assert_eq!(
        ledger.warnings()["prod"],
        "the commit status of 0101010 cannot be written: slow down"
    );
    write(&mut ledger, 3180, Answer::Written { rest: Duration::from_secs(20) }).unwrap();
    assert!(ledger.warnings().is_empty());
    update(&mut ledger, 1, &[(1, Failed)]);
    assert_eq!((ledger.begin(at(3199)), ledger.begin(at(3200))), (None, Some(0)));
}

#[test]
fn a_commit_that_is_refused_holds_up_no_other_and_is_given_up_once_it_is_past() {
    let refused = || Answer::Refused { why: "no such commit".to_owned() };
    let mut ledger = Ledger::default();
    update(&mut ledger, 1, &[(1, Deployed)]);
    write(&mut ledger, 0, refused()).unwrap();
    update(&mut ledger, 2, &[(2, Deployed)]);
    assert_eq!(write(&mut ledger, 1, WRITTEN), Some((commit(2), Deployed)));
    for attempt in 1..MOST_REFUSALS {
        assert_eq!(ledger.warnings().len(), 1);
        write(&mut ledger, i64::from(attempt) * 300, refused()).unwrap();
        update(&mut ledger, 2, &[(2, Deployed)]);
    }
    assert!(ledger.warnings().is_empty());
}
