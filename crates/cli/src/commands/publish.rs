//! Building a commit's systems once, for hosts that never evaluate.

use std::{fs, path::PathBuf, time::Duration};

use clap::Args;
use nixfleet_core::{
    model::{names::Branch, store_path::StorePath},
    publication::manifest::Manifest,
};
use nixfleet_protocol::api::{Closures, PublishOrder};
use nixfleet_support::{clock, nix::nixpkgs_date};
use reqwest::{Method, Response};
use serde::Serialize;

use crate::{
    client::Client,
    credentials,
    error::{Error, Exit, Result},
    flake::{
        Evaluated, FlakeArgs, build::Builder, checkout::Checkout, snapshot::Snapshot, store,
        systems::Systems,
    },
    follow::Outage,
    options::Options,
    publication::{
        closures, manifests,
        report::{HostResult, Report},
        scripts,
        signer::Signer,
    },
    render,
    tool::Scratch,
    ui::{
        Steps, Ui,
        words::{count, list},
    },
};

/// Their closures are a few megabytes together.
const SYSTEMS_AT_ONCE: usize = 50;
const FILES_NAMED: usize = 5;

#[derive(Args)]
pub struct PublishArgs {
    /// The SSH key that signs the manifest; with ssh-agent, its public half
    #[arg(long, value_name = "FILE", required_unless_present = "evaluate_only")]
    key: Option<PathBuf>,
    /// The binary cache to copy the systems to, as `nix copy` takes it
    #[arg(long, value_name = "STORE-URL")]
    to: Option<String>,
    /// The branch whose hosts may take the commit; by default the one that is checked out
    #[arg(long, value_name = "NAME")]
    branch: Option<Branch>,
    /// A directory that the hosts' tests need, besides each hosts/NAME/tests
    #[arg(long = "tests-dir", value_name = "DIR")]
    tests_dirs: Vec<PathBuf>,
    /// Keep what is built from the garbage collector, by links in DIR/COMMIT
    #[arg(long, value_name = "DIR")]
    roots: Option<PathBuf>,
    /// Stop after the evaluation; this needs no key and no dashboard
    #[arg(long)]
    evaluate_only: bool,
    #[command(flatten)]
    flake: FlakeArgs,
}

pub async fn run(ui: Ui, options: &Options, args: PublishArgs) -> Result<Exit> {
    let checkout = Checkout::containing(&args.flake.flake).await?;
    let commit = checkout.commit("--commit", &args.flake.commit).await?;
    refuse_changes(&checkout).await?;
    let report = match args.key.as_deref().filter(|_| !args.evaluate_only) {
        Some(key) => {
            // Whatever can be refused is tried before the long work.
            let branch = match &args.branch {
                Some(branch) => branch.clone(),
                None => checkout.branch_of(&commit.id).await?,
            };
            if let Some(to) = &args.to {
                store::refuse_unsigned(to).await?;
            }
            let client = Client::new(credentials::resolve(options)?)?;
            client.change(Method::POST, "/closures", &Closures::default()).await?;
            let signer = Signer::with(key).await?;
            let dashboard = Dashboard { client, patience: options.retry_for.0 };
            let snapshot = Snapshot::of(&checkout, commit).await?;
            publish(&args, &snapshot, branch, &signer, &dashboard).await?
        }
        None => evaluate(&args.flake, &Snapshot::of(&checkout, commit).await?).await?,
    };
    ui.result(&report, || render::publication::report(&report));
    let is_whole = report.broken().next().is_none();
    Ok(if is_whole { Exit::Success } else { Exit::Failed })
}

/// Only what is committed is published, and whoever has changed a file expects otherwise.
async fn refuse_changes(checkout: &Checkout) -> Result<()> {
    let changed = checkout.changed_files().await?;
    if changed.is_empty() {
        return Ok(());
    }
    let message = format!(
        "the checkout has uncommitted changes in {} ({}); commit or stash them",
        count(changed.len(), "file"),
        list(changed.iter().take(FILES_NAMED))
    );
    Err(Error::Withheld { code: "dirty_tree", message })
}

async fn evaluate(flake: &FlakeArgs, snapshot: &Snapshot) -> Result<Report> {
    let result = |Evaluated { host, derivation }: Evaluated| HostResult {
        name: host.name,
        attribute: host.attribute,
        error: derivation.as_ref().err().cloned(),
        system: derivation.ok().and_then(|it| it.system),
        cached: false,
    };
    let evaluated = flake.evaluate(snapshot, &Steps::on_stderr()).await?;
    let hosts = evaluated.into_iter().filter(|it| flake.wants(it)).map(result).collect();
    Ok(Report { commit: snapshot.commit.id.clone(), hosts, publication: None })
}

async fn publish(
    args: &PublishArgs,
    snapshot: &Snapshot,
    branch: Branch,
    signer: &Signer,
    dashboard: &Dashboard,
) -> Result<Report> {
    let (steps, scratch) = (Steps::on_stderr(), Scratch::create()?);
    let roots = args.roots.as_deref().unwrap_or(&scratch.path);
    let builder = Builder::new(snapshot, roots, &steps).await?;
    let tests = scripts::pack(snapshot, &args.tests_dirs).await?;
    if let Some(tests) = &tests {
        builder.keep(tests).await?;
    }

    let mut evaluated = args.flake.evaluate(snapshot, &steps).await?;
    evaluated.retain(|it| args.flake.wants(it));
    let wanted: Vec<_> = evaluated.iter().filter_map(|it| it.derivation.as_ref().ok()).collect();
    let mut systems = Systems::find(&wanted, args.to.as_deref(), &steps).await?;
    systems.build(&wanted, &builder).await?;
    let new: Vec<_> = systems.built().chain(&tests).collect();
    if let Some(to) = args.to.as_deref().filter(|_| !new.is_empty()) {
        steps.begin("copying to the cache");
        store::copy(&new, to, &steps).await?;
    }
    let hosts: Vec<_> = evaluated.iter().map(|it| result(it, &systems)).collect();
    describe(&hosts, &systems, dashboard, &steps).await?;
    // ssh-keygen may ask for a passphrase, which a bar would draw over.
    drop(steps);

    let mut order = PublishOrder::default();
    for text in manifests::texts(&blank_manifest(snapshot, branch, tests), &hosts) {
        order.manifests.push(signer.sign(text).await?);
    }
    let answer = dashboard.send("/manifests", &order, &Steps::on_stderr()).await?;
    let publication = Some(dashboard.client.decode(answer).await?);
    Ok(Report { commit: snapshot.commit.id.clone(), hosts, publication })
}

fn result(Evaluated { host, derivation }: &Evaluated, systems: &Systems<'_>) -> HostResult {
    let outcome = derivation.clone().and_then(|it| systems.outcome(&it));
    HostResult {
        name: host.name.clone(),
        attribute: host.attribute.clone(),
        error: outcome.as_ref().err().cloned(),
        system: outcome.ok(),
        cached: derivation.as_ref().is_ok_and(|it| systems.was_cached(it)),
    }
}

/// Tells the dashboard what the systems are made of, so that it has a plan as soon as it has the
/// manifest.
async fn describe(
    hosts: &[HostResult],
    systems: &Systems<'_>,
    dashboard: &Dashboard,
    steps: &Steps,
) -> Result<()> {
    steps.begin("listing the systems' packages");
    let all: Vec<_> = hosts.iter().filter_map(|it| it.system.as_ref()).collect();
    for (batch, some) in all.chunks(SYSTEMS_AT_ONCE).enumerate() {
        steps.progress((batch * SYSTEMS_AT_ONCE) as u64, all.len() as u64, "listing packages");
        let closures = closures::pack(systems.contents(some).await);
        match dashboard.send("/closures", &closures, steps).await {
            Ok(_) => {}
            Err(error) if error.is_transient() => return Err(error),
            // Such as a reverse proxy's limit on uploads. Hosts do not need these.
            Err(error) => steps.say(format!("the page will lack some hosts' packages: {error}")),
        }
    }
    Ok(())
}

fn blank_manifest(snapshot: &Snapshot, branch: Branch, tests: Option<StorePath>) -> Manifest {
    let commit = &snapshot.commit;
    Manifest {
        commit: commit.id.clone(),
        branch,
        committed_at: commit.committed_at,
        ancestors: commit.ancestors.clone(),
        subject: commit.subject.clone(),
        published_at: clock::now(),
        systems: Default::default(),
        errors: Default::default(),
        tests,
        nixpkgs_date: nixpkgs_date(&fs::read(snapshot.file("flake.lock")).unwrap_or_default()),
    }
}

struct Dashboard {
    client: Client,
    patience: Duration,
}

impl Dashboard {
    /// Waits out a dashboard that is away. To upload something twice does no harm.
    async fn send(&self, path: &str, body: &impl Serialize, steps: &Steps) -> Result<Response> {
        let mut outage = Outage::new(self.patience);
        loop {
            match self.client.change(Method::POST, path, body).await {
                Ok(response) => return Ok(response),
                Err(error) => outage.endure(error, |it| steps.say(it)).await?,
            }
        }
    }
}
