import { create, h } from "../lib/dom.js";
import { iconButton } from "./parts.js";

const ACKNOWLEDGE_MS = 1500;
let last = { text: "", at: 0 };

/** @param {string} text @param {string} label */
export function copyButton(text, label) {
  const copied = last.text === text && Date.now() - last.at < ACKNOWLEDGE_MS;
  return iconButton(copied ? "check" : "copy", copied ? "Copied" : label, async (event) => {
    last = { text, at: Date.now() };
    await copy(text, /** @type {HTMLElement} */ (event.currentTarget));
  });
}

/** Text that is meant to be pasted somewhere. @param {string} text @param {string} label */
export function snippet(text, label) {
  return h("div.snippet", h("pre", text), copyButton(text, label));
}

/** @param {string} text @param {HTMLElement} origin */
async function copy(text, origin) {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // A dashboard on plain HTTP inside a VPN has no clipboard API.
  const field = /** @type {HTMLTextAreaElement} */ (create("textarea.unseen"));
  field.value = text;
  origin.after(field);
  field.select();
  document.execCommand("copy");
  field.remove();
  origin.focus();
}
