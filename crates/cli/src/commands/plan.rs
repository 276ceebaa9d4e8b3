//! What a commit would change across the fleet, worked out on this machine.

use std::collections::BTreeMap;

use clap::{Args, ValueEnum};
use nixfleet_core::publication::plan::{BrokenHost, FleetPlan};

use crate::{
    error::{Exit, Result},
    flake::{
        Evaluated, FlakeArgs, build::Builder, checkout::Checkout, evaluate::Derivation,
        snapshot::Snapshot, systems::Systems,
    },
    render,
    tool::Scratch,
    ui::{self, Steps, Ui},
};

/// Only so many hosts' closures are in memory at a time.
const HOSTS_AT_ONCE: usize = 16;

#[derive(Args)]
pub struct PlanArgs {
    /// The commit to compare with, as git names it
    #[arg(long, value_name = "REV")]
    base: String,
    /// How to print the plan
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// A binary cache whose systems need no build and no download
    #[arg(long, value_name = "STORE-URL")]
    from: Option<String>,
    /// Build nothing, and list packages only for systems that are in the store or in --from
    #[arg(long)]
    no_build: bool,
    #[command(flatten)]
    flake: FlakeArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// For a pull request's comment
    Markdown,
}

/// A host whose system is new, or not the same.
struct Change<'a> {
    name: &'a str,
    before: Before<'a>,
    after: &'a Derivation,
}

#[derive(Clone, Copy)]
enum Before<'a> {
    Absent,
    Broken,
    Was(&'a Derivation),
}

pub async fn run(ui: Ui, args: PlanArgs) -> Result<Exit> {
    let plan = make(&args, &Steps::on_stderr()).await?;
    match if ui.json { Format::Json } else { args.format } {
        Format::Text => ui.say(render::plan::plan(&plan)),
        Format::Json => Ui { json: true }.result_for_scripts(&plan),
        Format::Markdown => ui::print_output(&render::markdown::plan(&plan)),
    }
    Ok(if plan.broken.is_empty() { Exit::Success } else { Exit::Failed })
}

async fn make(args: &PlanArgs, steps: &Steps) -> Result<FleetPlan> {
    let checkout = Checkout::containing(&args.flake.flake).await?;
    let commit = checkout.commit("--commit", &args.flake.commit).await?;
    let base = checkout.commit("--base", &args.base).await?;
    if !checkout.changed_files().await?.is_empty() {
        steps.say("the checkout has uncommitted changes, and the plan leaves them out");
    }
    let mut plan = FleetPlan::new(commit.id.clone(), Some(base.id.clone()));

    let snapshot = Snapshot::of(&checkout, commit).await?;
    let after = args.flake.evaluate(&snapshot, steps).await?;
    let before = async {
        let base = Snapshot::of(&checkout, base).await?;
        args.flake.evaluate_base(&base, steps).await
    };
    // The commit may be the very one that mends the flake.
    let before = before.await.inspect_err(|it| steps.say(format!("the base is broken: {it}"))).ok();
    let changes = compare(&mut plan, &args.flake, before.as_deref(), &after);

    let wanted: Vec<_> = changes.iter().flat_map(Change::derivations).collect();
    let mut systems = Systems::find(&wanted, args.from.as_deref(), steps).await?;
    let roots = Scratch::create()?;
    if !args.no_build {
        systems.build(&wanted, &Builder::new(&snapshot, &roots.path, steps).await?).await?;
    }
    steps.begin("comparing packages");
    for (batch, some) in changes.chunks(HOSTS_AT_ONCE).enumerate() {
        steps.progress((batch * HOSTS_AT_ONCE) as u64, changes.len() as u64, "comparing packages");
        add(&mut plan, some, &systems).await;
    }
    Ok(plan)
}

/// Enters the hosts for which evaluation says it all, and returns the others.
fn compare<'a>(
    plan: &mut FleetPlan,
    flake: &FlakeArgs,
    base: Option<&'a [Evaluated]>,
    commit: &'a [Evaluated],
) -> Vec<Change<'a>> {
    let mut old: BTreeMap<_, _> =
        base.into_iter().flatten().map(|it| (&it.host.attribute, it)).collect();
    let mut changes = Vec::new();
    for evaluated in commit {
        let Evaluated { host, derivation } = evaluated;
        let before = match old.remove(&host.attribute).map(|it| &it.derivation) {
            Some(Ok(before)) => Before::Was(before),
            None if base.is_some() => Before::Absent,
            _ => Before::Broken,
        };
        match (before, derivation) {
            _ if !flake.wants(evaluated) => {}
            (_, Err(error)) => {
                plan.broken.push(BrokenHost { host: host.name.clone(), error: error.clone() });
            }
            (Before::Was(before), Ok(after)) if is_same(before, after) => plan.unchanged += 1,
            (_, Ok(after)) => changes.push(Change { name: &host.name, before, after }),
        }
    }
    plan.removed.extend(old.values().filter(|it| flake.wants(it)).map(|it| it.host.name.clone()));
    changes
}

/// Two derivations give one system when they differ only in where a source comes from.
fn is_same(before: &Derivation, after: &Derivation) -> bool {
    before == after || (before.system.is_some() && before.system == after.system)
}

async fn add(plan: &mut FleetPlan, changes: &[Change<'_>], systems: &Systems<'_>) {
    let compared = changes.iter().filter(|it| matches!(it.before, Before::Was(_)));
    let paths: Vec<_> =
        compared.flat_map(Change::derivations).filter_map(|it| systems.outcome(it).ok()).collect();
    let contents = systems.contents(&paths.iter().collect::<Vec<_>>()).await;
    for change in changes {
        let host = change.name.to_owned();
        let before = change.before.derivation().and_then(|it| systems.outcome(it).ok());
        match (change.before, before, systems.outcome(change.after)) {
            (_, _, Err(error)) => plan.broken.push(BrokenHost { host, error }),
            (Before::Absent, ..) => plan.added.push(host),
            (_, None, _) => plan.unknown.push(host),
            (_, Some(before), Ok(after)) => {
                plan.add(host, Some(&before), Some(&after), |it| contents.get(it).cloned());
            }
        }
    }
}

impl<'a> Change<'a> {
    fn derivations(&self) -> Vec<&'a Derivation> {
        self.before.derivation().into_iter().chain([self.after]).collect()
    }
}

impl<'a> Before<'a> {
    fn derivation(self) -> Option<&'a Derivation> {
        match self {
            Self::Was(derivation) => Some(derivation),
            Self::Absent | Self::Broken => None,
        }
    }
}
