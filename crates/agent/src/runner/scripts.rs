//! The host's tests: the scripts in one directory of the repository.

use std::{
    fs::File,
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use nixfleet_core::{
    command::job::{Phase, Progress},
    diagnosis::{failure::Cause, halt::Halt},
    host::report::{TestResult, TestRun},
    model::{names::CommitId, time::spoken},
    text::one_line,
};
use nixfleet_support::clock;

use super::Runner;
use crate::{
    job::{Work, keeper::CANNOT_START, program::Program},
    os::files,
};

/// Each has a line in every status report.
const MOST_SCRIPTS: usize = 300;
const NAME_CHARS: usize = 64;

/// Runs them all, whatever fails.
pub fn run_all(runner: &mut Runner, commit: &CommitId) -> Result<Vec<TestResult>, Halt> {
    let directory = runner.config.tests_dir();
    runner.work.out.phase(Phase::Testing, &directory.to_string_lossy());
    let root = runner.source().files(commit)?;
    let Runner { config, host, work, .. } = runner;
    let scripts = scripts_in(work, &root.join(&directory))?;
    let system = host.running().map(|it| it.system);

    let (mut results, total) = (Vec::new(), scripts.len() as u64);
    for (current, script) in (0..).zip(&scripts) {
        let name = one_line(&script.file_name().unwrap_or_default().to_string_lossy(), NAME_CHARS);
        work.out.progress(Progress { current, total, description: name.clone() });
        let mut command = interpreter(script);
        command.current_dir(&root).env("NIXFLEET_HOST", config.name.as_str());
        command.envs(system.iter().map(|system| ("NIXFLEET_SYSTEM", system.as_str())));
        results.push(run_one(work, name, command, config.test_time_limit.0)?);
    }
    if total > 0 {
        work.out.progress(Progress { current: total, total, description: "scripts".to_owned() });
    }
    let run = TestRun { system, finished_at: clock::now(), results: results.clone() };
    work.learn(|facts| facts.tests = Some(run)).map(|()| results)
}

fn run_one(
    work: &mut Work,
    name: String,
    command: Command,
    limit: Duration,
) -> Result<TestResult, Halt> {
    work.out.say(&format!("running {name}"));
    let began = Instant::now();
    let exit_code = match work.run(Program::shown(command).within(limit)) {
        Ok(ran) if ran.timed_out => {
            let limit = spoken(limit);
            work.out
                .notice(&format!("{name} was ended after {limit}; `test_time_limit` allows more"));
            ran.exit_code
        }
        Ok(ran) => ran.exit_code,
        Err(Halt::Killed) => return Err(Halt::Killed),
        Err(halt) => {
            work.out.say(halt.why());
            work.out.say("its #! line must name a program on this host, and end without a CR");
            CANNOT_START
        }
    };
    work.out.say(&match exit_code {
        0 => format!("{name} passed"),
        code => format!("{name} failed with exit code {code}"),
    });
    let duration_ms = u64::try_from(began.elapsed().as_millis()).unwrap_or(u64::MAX);
    Ok(TestResult { name, exit_code, duration_ms })
}

fn scripts_in(work: &mut Work, directory: &Path) -> Result<Vec<PathBuf>, Halt> {
    let mut found = files::entries(directory);
    found.retain(|path| path.is_file() && !files::name(path).starts_with('.'));
    let (scripts, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| {
        is_executable(path) || path.extension().is_some_and(|extension| extension == "sh")
    });
    for other in others {
        work.out.say(&format!("skipping {}: it is not executable", files::name(&other)));
    }
    if scripts.len() > MOST_SCRIPTS {
        let count = scripts.len();
        let message = format!("there are {count} test scripts, and at most {MOST_SCRIPTS} are run");
        return Err(Halt::new(Cause::NotAllowed, message, "Have one script call several."));
    }
    Ok(scripts)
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
