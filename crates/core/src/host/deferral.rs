//! A host that puts a rollout's update off. It keeps the time itself, and the dashboard only tells
//! it what waits.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::{names::CommitId, time::Moment};

words! {
    pub enum DeferralReason {
        Battery = "battery",
        Metered = "metered",
        /// Its user has yet to accept the update.
        Consent = "consent",
        /// Its user has asked for more time.
        User = "user",
    } else Unknown
}

/// What a host that may put updates off says of them now.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Deferral {
    /// With none, it takes an update.
    pub reasons: Vec<DeferralReason>,
    /// When it takes the update at the latest.
    pub until: Option<Moment>,
    /// That of the update which it has been told of.
    pub commit: Option<CommitId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Update {
    pub commit: CommitId,
    pub subject: String,
}

/// An update that waits. This is stored on the host, so it may only grow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    pub update: Update,
    /// A newer commit leaves this, or frequent pushes would put every update off for good.
    pub since: Moment,
    pub is_accepted: bool,
    pub put_off_until: Option<Moment>,
    /// Its user has had a notification.
    pub is_announced: bool,
}

impl Pending {
    pub fn new(update: Update, now: Moment) -> Self {
        Self { update, since: now, is_accepted: false, put_off_until: None, is_announced: false }
    }
}

/// The longest delay for each reason that the host heeds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Delays {
    pub on_battery: Option<Duration>,
    pub on_metered: Option<Duration>,
    pub until_accepted: Option<Duration>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Circumstances {
    pub is_on_battery: bool,
    pub is_metered: bool,
}

impl Delays {
    /// A user can put an update off for no longer than this.
    pub fn longest(self) -> Duration {
        self.on_battery.max(self.on_metered).max(self.until_accepted).unwrap_or_default()
    }

    /// With nothing `pending`, what would hold an update that came now.
    pub fn deferral(self, is: Circumstances, pending: Option<&Pending>, now: Moment) -> Deferral {
        let since = pending.map_or(now, |it| it.since);
        let end = |delay: Option<Duration>| delay.map(|it| since + it);
        let put_off = pending.and_then(|it| it.put_off_until);
        let ends = [
            (DeferralReason::Battery, end(self.on_battery).filter(|_| is.is_on_battery)),
            (DeferralReason::Metered, end(self.on_metered).filter(|_| is.is_metered)),
            (DeferralReason::Consent, end(self.until_accepted)),
            (DeferralReason::User, put_off.map(|it| it.min(since + self.longest()))),
        ];
        let is_accepted = pending.is_some_and(|it| it.is_accepted);
        let holding = ends.iter().filter(|(_, end)| !is_accepted && *end > Some(now));
        Deferral {
            reasons: holding.clone().map(|it| it.0).collect(),
            until: pending.and(holding.filter_map(|it| it.1).max()),
            commit: pending.map(|it| it.update.commit.clone()),
        }
    }
}

impl Deferral {
    pub fn holds(&self) -> bool {
        !self.reasons.is_empty()
    }

    pub fn in_words(&self) -> String {
        let words = self.reasons.iter().map(|it| match it {
            DeferralReason::Battery => "it is on battery",
            DeferralReason::Metered => "its link is metered",
            DeferralReason::Consent => "its user has yet to accept",
            DeferralReason::User => "its user has asked for more time",
            DeferralReason::Unknown => "its settings say so",
        });
        format!("the host puts the update off, as {}", Vec::from_iter(words).join(" and "))
    }
}

#[cfg(test)]
mod tests {
    use super::{DeferralReason::*, *};

    const UNPLUGGED: Circumstances = Circumstances { is_on_battery: true, is_metered: false };

    fn at(hour: u64) -> Moment {
        Moment::default() + Duration::from_hours(hour)
    }

    fn pending() -> Pending {
        let commit = "c".repeat(40).parse().unwrap();
        Pending::new(Update { commit, subject: String::new() }, at(1))
    }

    fn delays(on_battery: u64, until_accepted: Option<u64>) -> Delays {
        let on_battery = Some(Duration::from_hours(on_battery));
        let until_accepted = until_accepted.map(Duration::from_hours);
        Delays { on_battery, on_metered: on_battery, until_accepted }
    }

    #[test]
    fn each_reason_holds_for_its_own_delay_from_when_the_update_began_to_wait() {
        let said = |pending: Option<&Pending>, hour| {
            let deferral = delays(2, Some(5)).deferral(UNPLUGGED, pending, at(hour));
            (deferral.reasons, deferral.until)
        };
        assert_eq!(said(None, 90), (vec![Battery, Consent], None));
        assert_eq!(said(Some(&pending()), 2), (vec![Battery, Consent], Some(at(6))));
        assert_eq!(said(Some(&pending()), 3), (vec![Consent], Some(at(6))));
        assert_eq!(said(Some(&pending()), 6), (vec![], None));
        assert_eq!(said(Some(&Pending { is_accepted: true, ..pending() }), 2), (vec![], None));
    }

    #[test]
    fn a_user_gets_no_more_than_the_longest_delay() {
        let put_off = Pending { put_off_until: Some(at(50)), ..pending() };
        let said =
            |hour| delays(2, None).deferral(Circumstances::default(), Some(&put_off), at(hour));
        assert_eq!((said(2).reasons, said(2).until), (vec![User], Some(at(3))));
        assert!(!said(3).holds());
    }
}
