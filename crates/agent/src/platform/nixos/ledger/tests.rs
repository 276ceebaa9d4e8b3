use serde_json::json;

use super::*;
use crate::parse::systemd::units;

const SWITCH_SECONDS: u64 = 1000;
const STEADY: &str = "active ConditionTimestampMonotonic=1001000000";
const JUST_STARTED: &str = "active ConditionTimestampMonotonic=1999000000";
const NOW: Now = Now { boot_id: Some("first"), awake: Duration::from_secs(2000) };

/// A unit's state, and then its further properties.
fn unit(name: &str, words: &str) -> Vec<Unit> {
    units(&format!("Id={name}\nActiveState={}", words.replace(' ', "\n")), None)
}

/// Whether the unit `a` counts when it is seen so.
fn counts(ledger: &mut Ledger, words: &str) -> bool {
    ledger.update(&unit("a", words), |_| false, NOW);
    ledger.failed.contains("a")
}

#[derive(Default)]
struct Switched {
    failed_before: bool,
    started: bool,
    left_failed: bool,
    undone: bool,
}

fn switch(ledger: &mut Ledger, job: u8, it: Switched) {
    let named = |is_among: bool| Vec::from_iter(is_among.then_some("a"));
    let system = format!("/nix/store/{:032}-system", 1);
    let switch: Switch = serde_json::from_value(json!({
        "stage": { "name": "keeping" }, "system": system, "target": system, "guarded": true,
        "before": {
            "failing_units": named(it.failed_before),
            "baseline": { "taken_at": { "secs": SWITCH_SECONDS, "nanos": 0 }, "in_emergency": false },
        },
        "watched": named(it.started),
        "result": {
            "failed_units": Vec::from_iter(it.left_failed.then(|| json!({ "name": "a" }))),
            "rollback": it.undone.then(|| json!({ "reason": "no_contact" })),
        },
    }))
    .unwrap();
    ledger.note_switch(&[job; 10].into(), &switch, &switch.result, NOW);
}

fn failed_before() -> Switched {
    Switched { failed_before: true, ..Switched::default() }
}

#[test]
fn a_unit_counts_from_its_death_until_it_is_mended() {
    let ledger = &mut Ledger::default();
    assert!(counts(ledger, "failed"));
    assert!(counts(ledger, "activating SubState=auto-restart Result=exit-code"));
    assert!(counts(ledger, &format!("{JUST_STARTED} NRestarts=4")), "it may crash again");
    assert!(!counts(ledger, &format!("{STEADY} NRestarts=4")));
    assert!(counts(ledger, "failed") && !counts(ledger, JUST_STARTED), "a person has restarted it");
    assert!(counts(ledger, "failed") && !counts(ledger, "inactive WantedBy=multi-user.target"));
    assert!(!counts(ledger, "failed Transient=yes"));

    ledger.update(&unit("a", "failed"), |name| name == "a", NOW);
    assert!(ledger.failed.is_empty());
}

#[test]
fn an_excuse_lasts_until_the_unit_has_run_steadily() {
    let mut switched = Ledger::default();
    assert!(counts(&mut switched, "failed"));
    switch(&mut switched, 1, failed_before());
    for ledger in [&mut switched, &mut Ledger::excusing(&unit("a", "failed"))] {
        for words in ["failed", JUST_STARTED, "activating", "failed", STEADY] {
            assert!(!counts(ledger, words), "{words}");
        }
        assert!(counts(ledger, "failed"));
    }
}

#[test]
fn no_later_switch_excuses_what_a_switch_broke() {
    let at_once = Switched { left_failed: true, ..Switched::default() };
    for first in [at_once, Switched { started: true, ..Switched::default() }] {
        let ledger = &mut Ledger::default();
        switch(ledger, 1, first);
        assert!(counts(ledger, "failed"));
        for job in 2..4 {
            switch(ledger, job, failed_before());
            assert!(!counts(ledger, JUST_STARTED) && counts(ledger, "failed"));
        }
        assert!(!counts(ledger, STEADY) && ledger.of_interest().is_empty());
    }
}

#[test]
fn a_blamed_unit_that_is_never_started_counts_while_it_is_wanted() {
    for held_up in [
        "inactive WantedBy=multi-user.target",
        "inactive LoadState=bad-setting WantedBy=multi-user.target",
        "inactive LoadState=not-found RequiredBy=shop.target",
    ] {
        let ledger = &mut Ledger::default();
        switch(ledger, 1, Switched { left_failed: true, ..Switched::default() });
        assert!(counts(ledger, held_up), "{held_up}");
        assert!(!counts(ledger, "inactive LoadState=not-found"));
    }
}

#[test]
fn a_switch_that_was_undone_excuses_nothing_and_blames_nothing() {
    let ledger = &mut Ledger::default();
    switch(ledger, 1, Switched { left_failed: true, undone: true, ..Switched::default() });
    assert!(ledger.failed.is_empty() && counts(ledger, "failed"));
    switch(ledger, 2, Switched { undone: true, ..failed_before() });
    assert!(counts(ledger, "failed"));
}

#[test]
fn a_switch_is_noted_once_however_many_agents_see_its_job() {
    let ledger = &mut Ledger::default();
    switch(ledger, 1, failed_before());
    assert!(!counts(ledger, STEADY) && counts(ledger, "failed"));
    switch(ledger, 1, failed_before());
    assert!(counts(ledger, "failed"));
}
