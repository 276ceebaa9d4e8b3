// Views are plain functions of the state. Whatever changes the state calls `redraw`, and every
// mounted view is drawn again, once, in the next frame.

/** @import { Content } from "./dom.js" */
import { render } from "./dom.js";

/** @typedef {() => Content} View */

/** @type {Map<Element, View>} */
const mounted = new Map();
/** @type {(() => void)[]} */
let followUps = [];
let scheduled = false;

/** @param {Element} root @param {View} view @param {AbortSignal} [signal] */
export function mount(root, view, signal) {
  mounted.set(root, view);
  signal?.addEventListener("abort", () => mounted.delete(root));
  render(root, view());
}

/** @param {() => void} [afterwards] Runs once the document shows the new state. */
export function redraw(afterwards) {
  if (afterwards) followUps.push(afterwards);
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    const due = followUps;
    followUps = [];
    scheduled = false;
    for (const [root, view] of mounted) render(root, view());
    for (const followUp of due) followUp();
  });
}

/** Redraws after anything the user does, and each second for the sake of ages and countdowns. */
export function keepRedrawing() {
  for (const type of ["click", "input", "keydown", "submit", "resize", "hashchange"]) {
    addEventListener(type, () => redraw(), { capture: true });
  }
  setInterval(redraw, 1000);
}

/**
 * Repeats the last answer while the arguments are the same. `render` skips markup that it has seen.
 * @template {unknown[]} A, R
 * @param {(...args: A) => R} compute
 * @returns {(...args: A) => R}
 */
export function memo(compute) {
  /** @type {{ args: A, result: R } | undefined} */
  let last;
  return (...args) => {
    if (!last?.args.every((arg, index) => arg === args[index])) {
      last = { args, result: compute(...args) };
    }
    return last.result;
  };
}
