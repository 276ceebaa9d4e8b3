import { h } from "../lib/dom.js";
import { tell } from "./dialog.js";
import { facts } from "./parts.js";

/** Whether a key press is meant for the page, and not for a field, a dialog or the browser.
 * @param {KeyboardEvent} event */
export function isShortcut({ target, ctrlKey, metaKey, altKey }) {
  const taken = "input:not([type=checkbox]), select, textarea, dialog";
  return !(ctrlKey || metaKey || altKey || (target instanceof Element && target.closest(taken)));
}

export function showShortcuts() {
  /** @type {[string, string[]][]} */
  const shortcuts = [
    ["Search", ["/"]],
    ["Next and previous host", ["j", "k"]],
    ["Select a host", ["x"]],
    ["Show or hide the output panel", ["o"]],
    ["Next and previous match", ["Enter", "Shift Enter"]],
    ["This list", ["?"]],
  ];
  return tell(
    "Keyboard shortcuts",
    facts(shortcuts.map(([effect, keys]) => [effect, keys.map((key) => h("kbd", key))])),
  );
}
