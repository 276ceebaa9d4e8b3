//! The fault run itself: a seed keeps its meaning, and the judge can tell a lie.

use std::time::Duration;

use nixfleet_e2e::{faults::*, *};

#[test]
fn a_seed_keeps_its_meaning() {
    assert_eq!(
        Plan::from_seed(1).to_string(),
        "seed 1: Configuration, DropLink for 1.8s at Reached(Fetch) + 271ms"
    );
}

#[test]
fn the_judge_notices_each_kind_of_miss() {
    let plan = Plan {
        seed: 0,
        change: Change::Agent,
        fault: Fault::DropLink,
        landmark: Landmark::Reached(Stage::Build),
        delay: Duration::ZERO,
        outage: Duration::ZERO,
    };
    let honest = Aftermath::gather(&Fleet::of(["host"]), plan);
    assert!(honest.judge().is_empty(), "{:?}", honest.judge());

    type Lie = fn(&mut Aftermath);
    let lies: [(Lie, Target); 10] = [
        (|it| it.running = it.before.clone(), Target::RightVerdict),
        (|it| it.boot = it.before.clone(), Target::RightVerdict),
        (|it| it.shown = None, Target::RightVerdict),
        (|it| it.agent = None, Target::RightVerdict),
        (|it| it.plan.change = Change::BrokenActivation, Target::RightVerdict),
        (|it| it.view.summary.code = Code::Interrupted, Target::RightVerdict),
        (|it| it.activations.push(it.running.clone()), Target::OneActivation),
        (|it| it.output = it.output.repeat(2), Target::WholeOutput),
        (|it| it.output = it.output.replace("activate line 20", ""), Target::WholeOutput),
        (|it| it.view.summary.is_final = false, Target::Settled),
    ];
    for (index, (lie, target)) in lies.into_iter().enumerate() {
        let mut evidence = honest.clone();
        lie(&mut evidence);
        assert!(evidence.judge().iter().any(|miss| miss.target == target), "lie {index} passed");
    }
}
