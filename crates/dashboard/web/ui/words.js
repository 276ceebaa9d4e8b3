// Words and icons for the few values that the server sends without a label.

/** @import { CommandSummary, Tone } from "../api/types.js" */
/** @import { IconName } from "./icon.js" */
import { sentence } from "../lib/format.js";

/** @typedef {{ label: string, tone: Tone, icon: IconName }} Look */

/** A value from a later version is shown as it is spelled.
 * @param {Record<string, Look>} looks @returns {(word: string) => Look} */
function lookUp(looks) {
  return (word) => looks[word] ?? { label: sentence(word), tone: "neutral", icon: "neutral" };
}

export const standingLook = lookUp({
  current: { label: "Current", tone: "good", icon: "good" },
  behind: { label: "Behind", tone: "warning", icon: "behind" },
  failing: { label: "Failing", tone: "bad", icon: "bad" },
  offline: { label: "Offline", tone: "neutral", icon: "offline" },
});

export const healthLook = lookUp({
  ok: { label: "OK", tone: "good", icon: "check" },
  outdated: { label: "Outdated", tone: "warning", icon: "behind" },
  error: { label: "Error", tone: "bad", icon: "bad" },
});

export const memberLook = lookUp({
  pending: { label: "Pending", tone: "neutral", icon: "pending" },
  waiting: { label: "Waiting", tone: "neutral", icon: "offline" },
  switching: { label: "Switching", tone: "busy", icon: "busy" },
  testing: { label: "Testing", tone: "busy", icon: "busy" },
  passed: { label: "Passed", tone: "good", icon: "good" },
  held: { label: "Held", tone: "warning", icon: "reboot" },
  failed: { label: "Failed", tone: "bad", icon: "bad" },
  rolling_back: { label: "Rolling back", tone: "busy", icon: "busy" },
  rolled_back: { label: "Rolled back", tone: "warning", icon: "undo" },
});

export const outcomeLook = lookUp({
  kept: { label: "Kept", tone: "good", icon: "check" },
  staged: { label: "Installed for boot", tone: "neutral", icon: "reboot" },
  interrupted: { label: "Interrupted", tone: "warning", icon: "warning" },
  units_failed: { label: "Units failed", tone: "bad", icon: "bad" },
  failed: { label: "Failed", tone: "bad", icon: "bad" },
  guard_went_back: { label: "Undone by the guard", tone: "bad", icon: "undo" },
  rolled_back: { label: "Rolled back", tone: "warning", icon: "undo" },
});

export const NO_KNOWN_COMMIT =
  "No known commit gives this system, as before the first pull or after a switch by hand.";

export const levelLook = lookUp({
  success: { label: "Success", tone: "good", icon: "good" },
  warning: { label: "Warning", tone: "warning", icon: "warning" },
  error: { label: "Error", tone: "bad", icon: "bad" },
  info: { label: "Info", tone: "neutral", icon: "info" },
});

export const COMPARTMENTS = /** @type {const} */ (["git", "system", "agent", "tests"]);

/** @type {Record<string, string>} */
const NAMES = {
  nixos: "NixOS",
  darwin: "nix-darwin",
  "home-manager": "home-manager",
  profile: "Nix profile",
  "pull-switch": "Pull and switch",
  build: "Preview",
  rollback: "Roll back",
  "restart-agent": "Restart agent",
};

/** The name of a platform or of a kind of command. @param {string} word */
export function named(word) {
  return NAMES[word] ?? sentence(word);
}

/** @param {CommandSummary | null} command */
export function awaitsDecision(command) {
  return command?.state === "timeout_pending" || command?.state === "timeout";
}
