// Which commands have a tab in the output panel, and which tab is showing.

/** @import { Resource } from "../api/resource.js" */
/** @import { Command } from "../api/types.js" */
import { recall, remember } from "../lib/remember.js";
import { CommandOutput } from "./command-output.js";

/**
 * @typedef {{
 *   id: string, command: Resource<Command>, output: CommandOutput, life: AbortController,
 * }} Tab
 * @typedef {(signal: AbortSignal, id: string) => Resource<Command>} Watch
 */

export const SYSTEM_LOG = "log";
/** Past this many, a new tab takes the place of the oldest finished one. */
const MOST = 12;

export const tabs = {
  /** @type {Tab[]} */
  list: [],
  /** A command's id, or `SYSTEM_LOG`. */
  selected: SYSTEM_LOG,
  expanded: false,
};

/** @type {Watch | undefined} */
let watch;
let reading = new AbortController();

/** Reopens the tabs from before a reload. @param {AbortSignal} signal @param {Watch} watcher */
export function startTabs(signal, watcher) {
  watch = watcher;
  for (const id of recall("sessionStorage", "tabs")?.match(/\w+/g) ?? []) addTab(id);
  signal.addEventListener("abort", () => {
    for (const { id } of tabs.list) closeTab(id);
    showTab(SYSTEM_LOG, false);
  });
}

/** @param {string} id */
export function addTab(id) {
  if (!watch || tabs.list.some((tab) => tab.id === id)) return;
  const finished = tabs.list.find((tab) => tab.command.value?.final);
  if (tabs.list.length >= MOST && finished) closeTab(finished.id);
  const life = new AbortController();
  const command = watch(life.signal, id);
  setList([...tabs.list, { id, command, output: new CommandOutput(id), life }]);
}

/** @param {string} id */
export function openTab(id) {
  addTab(id);
  showTab(id);
}

/** @param {string} id */
export function showTab(id, expanded = true) {
  tabs.selected = id;
  tabs.expanded = expanded;
  reading.abort();
  reading = new AbortController();
  if (expanded) void tabs.list.find((tab) => tab.id === id)?.output.read(reading.signal);
}

/** @param {boolean} expanded */
export function expandPanel(expanded) {
  showTab(tabs.selected, expanded);
}

/** @param {string} id */
export function closeTab(id) {
  const index = tabs.list.findIndex((tab) => tab.id === id);
  tabs.list[index]?.life.abort();
  setList(tabs.list.filter((tab) => tab.id !== id));
  if (tabs.selected !== id) return;
  const neighbour = tabs.list[index] ?? tabs.list.at(-1);
  showTab(neighbour?.id ?? SYSTEM_LOG, tabs.expanded && neighbour !== undefined);
}

/** @param {Tab[]} list */
function setList(list) {
  tabs.list = list;
  remember("sessionStorage", "tabs", list.map((tab) => tab.id).join(" "));
}
