//! A host that takes its systems from manifests, before a dashboard that relays whatever it is told.

mod caches;
mod commands;
mod dishonest;
mod fleets;

use nixfleet_core::{
    command::job::Activation,
    model::store_path::StorePath,
    publication::manifest::{Manifest, SignedManifest},
};
use nixfleet_e2e::*;
use nixfleet_protocol::agent::CommandComplete;

use crate::support::servers::StandInDashboard;

struct Scene {
    fleet: Fleet,
    publisher: Publisher,
    dashboard: StandInDashboard,
}

impl Scene {
    fn with(config: &str) -> Self {
        let fleet = Fleet::of([HostSpec::new("web").on_manifests().config(config).stopped()]);
        let dashboard = StandInDashboard::of(fleet.host("web"));
        Self { publisher: fleet.publisher(), dashboard, fleet }
    }

    fn web(&self) -> &Host {
        self.fleet.host("web")
    }

    /// Pushes a new system, which only the cache has.
    fn next(&self) -> Manifest {
        self.publisher.manifest(&self.fleet.repo, &self.fleet.repo.bump(), &["web"])
    }

    /// Signs a manifest, and asks for a command at its commit.
    fn run(&mut self, command: CommandKind, manifest: &Manifest) -> CommandComplete {
        let request = Request { commit: Some(manifest.commit.clone()), ..Request::new(command) };
        self.dashboard.run(request, Some(&self.publisher.sign(manifest)))
    }

    #[track_caller]
    fn deploys(&mut self, manifest: &Manifest) -> CommandComplete {
        let done = self.run(CommandKind::PullSwitch, manifest);
        let outcome = (done.result.exit_code, done.result.activation);
        assert_eq!(outcome, (0, Activation::Activated), "{done:#?}");
        assert!(done.report.has_deployed(&manifest.commit), "{done:#?}");
        assert_eq!(self.web().running_system(), system(manifest));
        done
    }

    /// A forced pull-switch must fail for this cause, name the fix, and leave the system alone.
    #[track_caller]
    fn fails(
        &mut self,
        signed: Option<&SignedManifest>,
        cause: Cause,
        fix: &str,
    ) -> CommandComplete {
        let state = |web: &Host| (web.running_system(), web.boot_system(), web.activations());
        let before = state(self.web());
        let request = Request { force: true, ..Request::new(CommandKind::PullSwitch) };
        let done = self.dashboard.run(request, signed);
        assert_eq!(cause_of(&done), Some(cause), "{done:#?}");
        assert_contains(done.result.failure.as_ref().unwrap().hint.as_ref().unwrap(), fix);
        assert_eq!(state(self.web()), before);
        done
    }
}

fn system(manifest: &Manifest) -> StorePath {
    manifest.systems[&Publisher::attribute("web")].clone()
}

fn cause_of(done: &CommandComplete) -> Option<Cause> {
    done.result.failure.as_ref().map(|it| it.cause)
}
