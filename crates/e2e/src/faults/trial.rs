//! One switch, and its fault.

use std::{
    thread,
    time::{Duration, Instant, SystemTime},
};

use nixfleet_core::model::time::Moment;
use nixfleet_protocol::api::CommandView;

use super::{
    judge::{self, Aftermath, LINES, Miss, Target},
    plan::{Change, Fault, Landmark, Plan},
};
use crate::{CommandKind, Fleet, PATIENCE, Pid, Run, Signal, Stage, Stamp, State, wait::poll};

#[derive(Debug)]
pub struct Trial {
    pub plan: Plan,
    pub hit: bool,
    pub state: Option<State>,
    /// From the fault's end until the agent had answered another command.
    pub back_after: Duration,
    pub misses: Vec<Miss>,
}

impl Trial {
    pub(super) fn run(fleet: &Fleet, plan: Plan) -> Self {
        let evidence = Aftermath::gather(fleet, plan);
        let mut misses = evidence.judge();
        let summary = &evidence.view.summary;
        let gone = summary.is_final && !fleet.hosts[0].answers();
        let back_after = evidence.healed.elapsed();
        if summary.is_final && (gone || back_after > Duration::from_secs(60)) {
            misses.push(Target::AgentBack.missed(format!("it took {back_after:.0?}")));
        }
        Self { plan, hit: evidence.hit, state: Some(summary.state), back_after, misses }
    }

    /// The harness itself gave up, and has said why.
    pub(super) fn abandoned(plan: Plan) -> Self {
        let misses = vec![Target::Settled.missed("the switch could not be followed to its end")];
        Self { plan, hit: true, state: None, back_after: Duration::ZERO, misses }
    }
}

impl Aftermath {
    /// Carries a plan out on the fleet's first host.
    pub fn gather(fleet: &Fleet, plan: Plan) -> Self {
        let host = &fleet.hosts[0];
        let (before, activations_before) = (host.running_system(), host.count(Stage::Activate));
        let keeps_agent = plan.change != Change::Agent;
        let agent =
            if host.starts(Stamp::First) == keeps_agent { Stamp::First } else { Stamp::Next };
        push(fleet, plan, agent);
        let gate = match plan.landmark {
            Landmark::Accepted => None,
            Landmark::Reached(stage) => Some(host.hold(stage)),
            Landmark::Activated => Some(host.hold(Stage::Test)),
        };

        let run = host.run(CommandKind::PullSwitch);
        if let Some(gate) = gate {
            gate.reached();
            gate.open();
        }
        thread::sleep(plan.delay);
        let struck_at = Moment::from(SystemTime::now());
        let struck = strike(fleet, plan, &run);
        let healed = Instant::now();

        let settled = |it: &CommandView| it.summary.is_final || it.summary.state.needs_person();
        let view = poll(PATIENCE, || Some(run.view()).filter(settled));
        let view = view.unwrap_or_else(|| run.view());
        Self {
            plan,
            hit: struck && view.summary.finished_at.is_none_or(|ended| ended > struck_at),
            healed,
            view,
            output: run.output(),
            shown: host.view().host.running_system,
            before,
            running: host.running_system(),
            boot: host.boot_system(),
            activations: host.activations().split_off(activations_before),
            agent: host.agent.pid().and_then(Pid::executable),
            wanted_agent: fleet.sandbox.agent_package(agent),
        }
    }
}

fn push(fleet: &Fleet, plan: Plan, agent: Stamp) {
    // Slowly enough for a fault to fall between two lines.
    let chatter = |stage| {
        let label = judge::label(plan.seed, stage);
        format!("for n in $(seq {LINES}); do echo \"{label}$n\"; sleep 0.01; done\n")
    };
    let fail_on = |change| if plan.change == change { "exit 1" } else { "" };
    fleet.repo.change(|system| {
        system.agent = agent;
        system.build = chatter(Stage::Build) + fail_on(Change::BrokenBuild);
        system.activate = chatter(Stage::Activate);
        // A switch passes no gate for tests, so that one marks the activation's end.
        let landmark = fleet.hosts[0].step(Stage::Test);
        system.activated = format!("{landmark}\n{}", fail_on(Change::BrokenActivation));
    });
}

/// Causes the fault and ends it again. Returns whether its victim was there.
fn strike(fleet: &Fleet, plan: Plan, run: &Run) -> bool {
    let host = &fleet.hosts[0];
    let for_a_while = |begin: &dyn Fn(), end: &dyn Fn()| {
        begin();
        thread::sleep(plan.outage);
        end();
        true
    };
    let stop = |victim: Pid| {
        victim.signal(Signal::STOP) && for_a_while(&|| {}, &|| _ = victim.signal(Signal::CONT))
    };
    // A runner may be yet to start, and an agent may be between two lives.
    let find = |victim: &dyn Fn() -> Option<Pid>| {
        let found_or_over =
            || victim().map(Some).or_else(|| run.view().summary.is_final.then_some(None));
        poll(PATIENCE, found_or_over).flatten()
    };
    let runner = || find(&|| host.runners().pop());
    match plan.fault {
        Fault::KillAgent => for_a_while(&|| host.agent.stop(), &|| host.agent.start()),
        Fault::KillRunner => runner().is_some_and(|it| it.signal(Signal::KILL)),
        Fault::KillDashboard => {
            for_a_while(&|| fleet.dashboard.kill(), &|| fleet.dashboard.start())
        }
        Fault::DropLink => for_a_while(&|| host.link.cut(), &|| host.link.restore()),
        Fault::SilenceLink => for_a_while(&|| host.link.silence(), &|| host.link.restore()),
        Fault::LoseLink => for_a_while(&|| host.link.silence(), &|| host.link.forget()),
        Fault::StopAgent => find(&|| host.agent.pid()).is_some_and(stop),
        Fault::StopRunner => runner().is_some_and(stop),
        Fault::StopDashboard => stop(fleet.dashboard.pid()),
    }
}
