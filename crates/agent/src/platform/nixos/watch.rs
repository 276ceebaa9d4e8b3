//! Learning that a unit has failed, at next to no cost while none does.
//!
//! systemd keeps a link in one directory for each unit that has processes, and removes it when the
//! unit stops or fails. So the directory's time of change says when it is worth asking `systemctl`.

use std::{
    collections::BTreeSet,
    fs,
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use nixfleet_core::{
    command::job::JobResult, host::health::MOST_LISTED, model::names::CommandId, switch::Switch,
};

use super::{
    ledger::{Ledger, Now},
    systemd::{PATIENCE_WITH_USERS, is_ignored, list_users, show_units, show_units_of},
};
use crate::{
    os::clock,
    parse::systemd::{self, Unit},
};

const INVOCATIONS: &str = "/run/systemd/units";
/// However often units start and stop.
const AT_MOST_EVERY: Duration = Duration::from_secs(4);
/// `systemctl reset-failed` leaves no trace in that directory.
const WHILE_IN_DOUBT: Duration = Duration::from_secs(14);
/// Nor does a unit that fails with no process, as a socket can.
const AT_LEAST_EVERY: Duration = Duration::from_secs(600);

pub struct UnitWatch {
    ignored: Vec<String>,
    /// Absent until the first look, or the first switch.
    ledger: Option<Ledger>,
    can_see: bool,
    is_looking: bool,
    /// Someone waits for a look that begins after this time.
    asked_at: Option<Duration>,
    /// When the last look began, and when the directory had last changed by then.
    last: Option<(Duration, Option<SystemTime>)>,
    is_in_doubt: bool,
}

/// A question for systemd.
pub struct Look {
    names: BTreeSet<String>,
    began: Duration,
}

/// Its answer, if it gave one.
pub struct Sighting {
    units: Option<Vec<Unit>>,
    began: Duration,
}

impl UnitWatch {
    pub(super) fn new(ignored: Vec<String>, ledger: Option<Ledger>) -> Self {
        let (can_see, is_looking, asked_at, last, is_in_doubt) = Default::default();
        Self { ignored, ledger, can_see, is_looking, asked_at, last, is_in_doubt }
    }

    pub fn failed(&self) -> impl Iterator<Item = String> {
        self.ledger.iter().flat_map(|it| &it.failed).take(MOST_LISTED).cloned()
    }

    pub fn can_see(&self) -> bool {
        self.can_see
    }

    pub fn ledger(&self) -> Option<&Ledger> {
        self.ledger.as_ref()
    }

    pub fn note_switch(&mut self, job: &CommandId, switch: &Switch, result: &JobResult) {
        self.ledger.get_or_insert_default().note_switch(job, switch, result, now());
    }

    pub fn ask(&mut self) {
        self.asked_at = Some(clock::awake());
    }

    pub fn has_answered(&self) -> bool {
        self.asked_at.is_none()
    }

    pub fn look_if_due(&mut self) -> Option<Look> {
        let began = clock::awake();
        let last = self.last.filter(|_| self.has_answered());
        if self.is_looking || last.is_some_and(|(at, _)| began - at < AT_MOST_EVERY) {
            return None;
        }
        let changed = fs::metadata(INVOCATIONS).and_then(|it| it.modified()).ok();
        let pause = if self.is_in_doubt { WHILE_IN_DOUBT } else { AT_LEAST_EVERY };
        if last.is_some_and(|(at, then)| then == changed && began - at < pause) {
            return None;
        }
        (self.last, self.is_looking) = (Some((began, changed)), true);
        Some(Look { names: self.ledger.iter().flat_map(Ledger::of_interest).collect(), began })
    }

    /// If systemd has not answered, the host stays as it was last seen.
    pub fn take(&mut self, Sighting { units, began }: Sighting, is_calm: bool) {
        self.is_looking = false;
        if !is_calm || self.asked_at.is_some_and(|at| began < at) {
            self.last = None;
            return;
        }
        (self.asked_at, self.is_in_doubt) = (None, true);
        let Some(units) = units else { return };
        let ledger = self.ledger.get_or_insert_with(|| Ledger::excusing(&units));
        self.is_in_doubt = ledger.update(&units, |name| is_ignored(name, &self.ignored), now());
        self.can_see = true;
    }
}

impl Look {
    pub async fn take(self) -> Sighting {
        Sighting { units: self.units().await, began: self.began }
    }

    async fn units(&self) -> Option<Vec<Unit>> {
        let (of_users, own): (Vec<_>, Vec<_>) = self.names.iter().partition(|it| it.contains('/'));
        // The states narrow down what the pattern matches, and not the units that are named.
        let mut command = show_units(&["--state=failed,auto-restart", "--", "*"]);
        command.args(own);
        let mut units = systemd::units(&answer(command).await?, None);
        if of_users.is_empty() {
            return Some(units);
        }
        for user in systemd::users(&answer(list_users()).await?) {
            let prefix = systemd::of_user(&user.name, "");
            let command = show_units_of(&user);
            let Some(command) =
                command.filter(|_| of_users.iter().any(|it| it.starts_with(&prefix)))
            else {
                continue;
            };
            let all = systemd::units(&answer(command).await.unwrap_or_default(), Some(&user.name));
            units.extend(all.into_iter().filter(|unit| self.names.contains(&unit.name)));
        }
        Some(units)
    }
}

async fn answer(command: Command) -> Option<String> {
    let mut command = tokio::process::Command::from(command);
    command.env_remove("NOTIFY_SOCKET").stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(PATIENCE_WITH_USERS, command.output()).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

fn now() -> Now<'static> {
    Now { boot_id: clock::boot_id(), awake: clock::awake() }
}
