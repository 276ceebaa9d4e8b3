//! Switches that another version began. The simulation covers the machine's own.

use std::time::Duration;

use nixfleet_core::{
    command::job::RollbackReason,
    switch::{guard::Guard, *},
};
use serde_json::{Value, json};

use crate::fixtures::*;

fn resumed(stage: &Value, guard: Option<Value>) -> Machine {
    let before = json!({ "running": system(1), "profile": system(1), "failing_units": [] });
    let switch = json!({
        "stage": stage, "system": system(2), "target": system(2), "before": before,
        "guarded": true, "guard": guard, "result": { "activation": "activated" },
    });
    let launchers = Guard { deadline: seconds(7), ..Guard::DEFAULT };
    Machine::resume(serde_json::from_value(switch).unwrap(), launchers, Abilities::default())
}

fn on_new() -> Observation {
    let (running, profile) = (Some(system(2)), Some(system(2)));
    Observation { running, profile, has_tried: true, ..Observation::default() }
}

#[test]
fn an_unknown_stage_is_waited_out_and_then_undone() {
    let mut machine = resumed(&json!({ "name": "boot_trial", "attempt": 2 }), None);
    let mut next = |seen: &Observation| machine.advance(Answer::Done, seen, Duration::ZERO).task;

    let busy = Observation { is_activating: true, ..on_new() };
    assert!(matches!([next(&busy), next(&busy)], [Task::Wait { .. }, Task::Wait { .. }]));
    let started = std::iter::repeat_with(|| next(&on_new())).take(5).find_map(|task| match task {
        Task::Start(run) => Some((run.purpose, run.system)),
        _ => None,
    });

    assert_eq!(started, Some((Purpose::WayBack, system(1))));
    assert_eq!(machine.switch().stage, Stage::RollingBack { reason: RollbackReason::Interrupted });
}

#[test]
fn the_runners_settings_count_only_where_the_switch_has_none() {
    let stored = json!({ "deadline": { "secs": 30, "nanos": 0 }, "a_later_setting": true });
    for (guard, deadline) in [(Some(stored), 30), (None, 7)] {
        let mut machine = resumed(&json!({ "name": "deciding", "cut_off": false }), guard);
        let task = machine.advance(Answer::Done, &on_new(), Duration::ZERO).task;
        assert!(
            matches!(task, Task::Wait { at_most, .. } if at_most == seconds(deadline)),
            "{task:?}"
        );
    }
}
