//! Failed activations on nix-darwin and home-manager.
//!
//! Both remove what the system at their link has and the new one lacks, and move that link last.
//! After a failure the link would name a system that is half gone, and no later activation would
//! remove anything of the one that failed. So the runner moves the link once it misleads, keeps a
//! root for each *unfinished* system, and removes what is left of those with the next activation.

mod files;
pub mod home;
pub mod mac;

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use nixfleet_core::{
    diagnosis::{classify::Step, halt::Halt},
    host::{history::Note, report::Platform as Name},
    model::store_path::StorePath,
    switch::{Finished, Purpose, Run, Trial},
    text::plain,
};

use super::{Platform, Situation, by_exit_code};
use crate::{
    job::{Work, keeper::KeptRun, program::Ran},
    os::{self, store},
    parse::steps::Steps,
};

pub trait MovesLinkLast: Platform {
    const NAME: Name;

    /// Whether the host has something of `system` that `other` lacks.
    fn shows(&self, system: &StorePath, other: &StorePath) -> bool;

    /// `system` is installed, so what is left of the unfinished ones can go.
    fn remove_leftovers(&self, work: &mut Work, system: &StorePath, steps: &Steps);
}

/// A way back leaves the new system unfinished, even one that was activated whole.
pub fn note_before(work: &mut Work, run: &Run, now: Situation) {
    if run.purpose != Purpose::Trial {
        Unfinished::of(work).add(work, &now.switch.target);
    }
}

pub fn judge_trial<P: MovesLinkLast>(
    platform: &P,
    work: &mut Work,
    ran: &Ran,
    now: Situation,
) -> Trial {
    let (target, before) = (&now.switch.target, now.switch.before.running.as_ref());
    let steps = steps_of_the_trial::<P>(work, now);
    // On a full disk the output may lack the lines that tell of a change.
    let shows = || before.is_some_and(|it| platform.shows(target, it));
    if ran.succeeded() {
        platform.remove_leftovers(work, target, &steps);
        Unfinished::of(work).forget(work);
    } else if ran.exit.is_some() && steps.was_refused(P::NAME) && !shows() {
        return Trial::Untouched(ran.halt(Step::Activate));
    } else {
        // After a power cut, someone may have repaired the host before this runner came to it.
        let replaced = before.filter(|_| now.switch.holds_the_profile(now.seen));
        leave_unfinished(platform, work, target, replaced, &steps);
    }
    Trial::Applied(Box::new(by_exit_code(ran)))
}

/// It has succeeded if it replaced all that the switch had installed, even if a later step failed:
/// Homebrew, for one, fails in any system without a network.
pub fn judge_way_back<P: MovesLinkLast>(
    platform: &P,
    work: &mut Work,
    previous: &StorePath,
    ran: &Ran,
    now: Situation,
) -> Finished {
    let (target, steps) = (&now.switch.target, steps_of(work, Purpose::WayBack));
    let script = fs::read_to_string(platform.activator(previous)).unwrap_or_default();
    let is_back = ran.succeeded()
        || (ran.exit.is_some()
            && steps.made_up_for(&steps_of_the_trial::<P>(work, now), &script)
            && !platform.shows(target, previous));
    let halt = ran.halt(Step::Activate);
    if !is_back {
        leave_unfinished(platform, work, previous, Some(target), &steps);
        return Finished::Failed(halt);
    }

    platform.remove_leftovers(work, previous, &steps);
    if ran.succeeded() {
        Unfinished::of(work).forget(work);
        return Finished::Done { sound: true };
    }
    let why = halt.why();
    work.out.notice(&format!(
        "the previous system's files and services are in place, but then its {why}"
    ));
    move_link(platform, previous).map_or_else(Finished::Failed, |()| Finished::Done { sound: true })
}

/// `system` has been installed in part, over `replaced`.
fn leave_unfinished(
    platform: &impl Platform,
    work: &mut Work,
    system: &StorePath,
    replaced: Option<&StorePath>,
    steps: &Steps,
) {
    let unfinished = Unfinished::of(work);
    unfinished.add(work, system);
    let Some(replaced) = replaced.filter(|_| steps.outdated_the_link()) else { return };
    unfinished.add(work, replaced);
    if platform.running_link().and_then(|link| store::resolve(&link)).as_ref() == Some(replaced) {
        // First, so that the link never vouches for it.
        let noted = work.remember(Note::Activated { system: system.clone(), succeeded: false });
        work.mention(noted.and_then(|()| move_link(platform, system)));
    }
}

fn move_link(platform: &impl Platform, system: &StorePath) -> Result<(), Halt> {
    let Some(link) = platform.running_link() else { return Ok(()) };
    point(&link, system).map_err(|error| Halt::io("move", &link, &error))
}

/// A power cut may have taken the end of its output.
fn steps_of_the_trial<P: MovesLinkLast>(work: &Work, now: Situation) -> Steps {
    if now.seen.has_rebooted { Steps::all_of(P::NAME) } else { steps_of(work, Purpose::Trial) }
}

fn steps_of(work: &Work, purpose: Purpose) -> Steps {
    let mut steps = Steps::default();
    KeptRun::new(&work.job, purpose).each_line(|line| steps.read(plain(line).trim_end()));
    steps
}

/// The systems that were installed in part, as a directory of roots.
pub struct Unfinished(PathBuf);

impl Unfinished {
    pub fn of(work: &Work) -> Self {
        Self(work.state.roots().join("unfinished"))
    }

    pub fn systems(&self) -> Vec<StorePath> {
        os::files::entries(&self.0).iter().filter_map(|root| store::resolve(root)).collect()
    }

    fn add(&self, work: &mut Work, system: &StorePath) {
        let root = self.0.join(os::files::name(system.as_path()));
        if root.exists() {
            return;
        }
        // The link is the record, and must not depend on a Nix daemon that the switch has broken.
        let noted = fs::create_dir_all(&self.0).and_then(|()| point(&root, system));
        work.tidy("record the failed system", noted);
        let held = work.hold(&root, [system]);
        work.mention(held);
    }

    fn forget(&self, work: &mut Work) {
        work.tidy("forget the failed systems", os::files::remove(&self.0));
    }
}

/// In one step, as everything on a Mac's `PATH` is behind its link.
fn point(link: &Path, system: &StorePath) -> io::Result<()> {
    let next = link.with_file_name(".nixfleet-next");
    os::files::remove(&next)?;
    symlink(system.as_path(), &next)?;
    fs::rename(next, link)
}
