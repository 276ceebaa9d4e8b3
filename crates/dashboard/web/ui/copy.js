import { create, h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { icon } from "./icon.js";
import { button, iconButton } from "./parts.js";

const ACKNOWLEDGE_MS = 1500;
let last = { text: "", at: 0 };

/** @param {string} text @param {string} label @param {"icon" | "worded"} [style] */
export function copyButton(text, label, style = "icon") {
  const copied = last.text === text && Date.now() - last.at < ACKNOWLEDGE_MS;
  const [mark, words] = /** @type {const} */ ([
    copied ? "check" : "copy",
    copied ? "Copied" : label,
  ]);
  /** @param {MouseEvent} event */
  const onclick = async (event) => {
    await copy(text, /** @type {HTMLElement} */ (event.currentTarget));
    last = { text, at: Date.now() };
    redraw();
  };
  return style === "icon" ? iconButton(mark, words, onclick) : button([icon(mark), words], onclick);
}

/** Text that is meant to be pasted somewhere. @param {string} text @param {string} label */
export function snippet(text, label) {
  const body = text.includes("\n") ? h("pre.unwrapped", { tabindex: 0 }, text) : h("pre", text);
  return h("div.snippet", body, copyButton(text, label));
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
