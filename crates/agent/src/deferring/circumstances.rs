//! Whether the machine is on battery, or on a metered link. What cannot be told counts as no.

use std::{fs, path::Path};

use nixfleet_core::host::deferral::{Circumstances, Delays};
use tokio::process::Command;

use crate::os::{files, process::answer_of};

const NETWORK_MANAGER: &str = "org.freedesktop.NetworkManager";

/// Only what a delay is set for is looked at.
pub async fn of(delays: Delays) -> Circumstances {
    Circumstances {
        is_on_battery: delays.on_battery.is_some() && is_on_battery().await,
        is_metered: delays.on_metered.is_some() && is_metered().await,
    }
}

async fn is_on_battery() -> bool {
    if cfg!(target_os = "macos") {
        let said = answer_of(Command::new("pmset").args(["-g", "ps"])).await;
        return said.is_some_and(|it| it.contains("'Battery Power'"));
    }
    files::entries(Path::new("/sys/class/power_supply")).iter().any(|supply| {
        let is =
            |file, word| fs::read_to_string(supply.join(file)).is_ok_and(|it| it.trim() == word);
        // A mouse has a battery too.
        is("type", "Battery") && is("status", "Discharging") && !is("scope", "Device")
    })
}

async fn is_metered() -> bool {
    let mut command = Command::new("busctl");
    command.args(["get-property", NETWORK_MANAGER, "/org/freedesktop/NetworkManager"]);
    let said = answer_of(command.args([NETWORK_MANAGER, "Metered"])).await;
    // 1 is what someone has set, and 3 what NetworkManager guesses, as of a phone's hotspot.
    said.is_some_and(|it| matches!(it.trim(), "u 1" | "u 3"))
}
