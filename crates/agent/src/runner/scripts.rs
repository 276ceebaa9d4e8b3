//! The host's tests: the scripts in one directory of the repository.

use std::{
    fs::File,
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use nixfleet_core::{
    command::job::{Phase, Progress},
    diagnosis::failure::Cause,
    host::report::{TestResult, TestRun, failed_tests},
    model::names::CommitId,
    text::one_line,
};
use nixfleet_support::clock;

use super::{Halt, Runner, exec::Task};
use crate::{host, keeper::CANNOT_START, state};

/// Each has a line in every status report.
const MOST_SCRIPTS: usize = 300;
const NAME_CHARS: usize = 64;

impl Runner {
    /// The `test` command.
    pub(super) fn test(&mut self) -> Result<(), Halt> {
        let commit = host::checked_out(&self.host.state.repo())
            .map_err(|damage| Halt::new(Cause::Unknown, damage, "Pull, then test again."))?;
        let Some(commit) = commit else {
            self.out.notice("the host has no clone to take tests from yet; pull first");
            return Ok(());
        };
        // The clone may date from before the host began to ask for signatures.
        self.accept(&self.repo(), &commit)?;
        self.result.commit = Some(commit.clone());
        let passed = self.run_scripts(&commit)?;
        self.result.exit_code = i32::from(!passed);
        Ok(())
    }

    /// Runs them all, whatever fails, and says whether all passed.
    pub(super) fn run_scripts(&mut self, commit: &CommitId) -> Result<bool, Halt> {
        let directory = self.config.tests_dir();
        self.out.phase(Phase::Testing, &directory.to_string_lossy());
        self.restore(&self.repo(), commit)?;
        let scripts = self.scripts(&self.host.state.repo().join(&directory))?;
        let system = self.host.running(&self.host.state.facts());

        self.result.tests.clear();
        let total = scripts.len() as u64;
        for (current, script) in (0..).zip(&scripts) {
            let name =
                one_line(&script.file_name().unwrap_or_default().to_string_lossy(), NAME_CHARS);
            self.out.progress(Progress { current, total, description: name.clone() });
            self.out.say(&format!("running {name}"));
            let mut command = interpreter(script);
            command
                .current_dir(self.host.state.repo())
                .env("NIXFLEET_HOST", self.config.name.as_str());
            command.envs(system.iter().map(|system| ("NIXFLEET_SYSTEM", system.as_str())));

            let began = Instant::now();
            let exit_code = match self.exec(Task::shown(command)) {
                Ok(ran) => ran.exit_code,
                Err(Halt::Killed) => return Err(Halt::Killed),
                Err(Halt::Failed { failure, .. }) => {
                    self.out.say(&failure.message);
                    self.out
                        .say("its #! line must name a program on this host, and end without a CR");
                    CANNOT_START
                }
            };
            self.out.say(&match exit_code {
                0 => format!("{name} passed"),
                code => format!("{name} failed with exit code {code}"),
            });
            let duration_ms = u64::try_from(began.elapsed().as_millis()).unwrap_or(u64::MAX);
            self.result.tests.push(TestResult { name, exit_code, duration_ms });
        }
        if total > 0 {
            self.out.progress(Progress {
                current: total,
                total,
                description: "scripts".to_owned(),
            });
        }
        let run = TestRun { system, finished_at: clock::now(), results: self.result.tests.clone() };
        self.learn(|facts| facts.tests = Some(run))?;
        Ok(failed_tests(&self.result.tests).is_empty())
    }

    fn scripts(&mut self, directory: &Path) -> Result<Vec<PathBuf>, Halt> {
        let mut files = state::entries(directory);
        files.retain(|path| path.is_file() && !state::file_name(path).starts_with('.'));
        let (scripts, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| {
            is_executable(path) || path.extension().is_some_and(|extension| extension == "sh")
        });
        for other in others {
            self.out.say(&format!("skipping {}: it is not executable", state::file_name(&other)));
        }
        if scripts.len() > MOST_SCRIPTS {
            let message = format!(
                "there are {} test scripts, and at most {MOST_SCRIPTS} are run",
                scripts.len()
            );
            return Err(Halt::new(Cause::NotAllowed, message, "Have one script call several."));
        }
        Ok(scripts)
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0)
}

/// Starts a script as a shell would, and also one that was committed without its executable bit.
fn interpreter(script: &Path) -> Command {
    let mut head = Vec::new();
    let _ = File::open(script).and_then(|file| file.take(256).read_to_end(&mut head));
    let is_binary = head.contains(&0);
    let head = String::from_utf8_lossy(&head);
    let shebang = head.lines().next().and_then(|line| line.strip_prefix("#!"));
    if is_executable(script) && (is_binary || shebang.is_some()) {
        return Command::new(script);
    }
    let mut words = shebang.unwrap_or_default().split_whitespace();
    let mut command = Command::new(words.next().unwrap_or("/bin/sh"));
    command.args(words).arg(script);
    command
}
