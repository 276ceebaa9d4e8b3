// The table of hosts. Only the rows in view, and a few around them, are in the document.

/** @import { Host } from "../api/types.js" */
/** @import { Markup } from "../lib/dom.js" */
import { h } from "../lib/dom.js";
import { memo, redraw } from "../lib/redraw.js";
import { tick } from "../lib/time.js";
import { icon } from "../ui/icon.js";
import { isShortcut } from "../ui/shortcuts.js";
import { changeQuery } from "./query.js";
import { COLUMNS, hostCells } from "./row.js";

const SPARE_ROWS = 3;
/** Any change costs a repaint of the list, so rows come and go a few at a time. */
const STEP_ROWS = 4;
/** Matches the point at which fleet.css turns rows into cards. */
const NARROW = matchMedia("(width < 900px)");
const ROW_HEIGHT = { wide: 52, narrow: 168 };

/** @typedef {(host: Host, index: number, selected: boolean, height: number, tick: number) => Markup} Slot */

/** @param {AbortSignal} signal @param {HTMLElement} main @param {Set<string>} selection */
export function hostList(signal, main, selection) {
  const rowHeight = () => ROW_HEIGHT[NARROW.matches ? "narrow" : "wide"];
  /** @type {Host[]} */
  let hosts = [];
  /** Where a Shift-click starts its range. */
  let anchor = "";
  /** @type {Map<string, Slot>} */
  let slots = new Map();
  let drawnAt = 0;

  /** @param {number} index @param {boolean} range */
  function toggle(index, range) {
    const name = hosts[index]?.name ?? "";
    const other = range ? hosts.findIndex((host) => host.name === anchor) : -1;
    const ends = other < 0 ? [index] : [index, other];
    select(hosts.slice(Math.min(...ends), Math.max(...ends) + 1), !selection.has(name));
    anchor = name;
  }

  /** @param {Host[]} some @param {boolean} selected */
  function select(some, selected) {
    for (const { name } of some) selection[selected ? "add" : "delete"](name);
  }

  /** How far the first row is above the top of the view. */
  function scrolledPast() {
    const body = main.querySelector(".rows");
    return body ? main.getBoundingClientRect().top - body.getBoundingClientRect().top : 0;
  }

  function step() {
    return Math.floor(scrolledPast() / rowHeight() / STEP_ROWS);
  }

  /** @param {number} wanted */
  function focusRow(wanted) {
    const index = Math.max(0, Math.min(wanted, hosts.length - 1));
    const link = () => main.querySelector(`[aria-rowindex="${index + 2}"] .name`);
    const focus = () => /** @type {HTMLElement | null} */ (link())?.focus();
    if (link()) return focus();
    main.scrollTop += index * rowHeight() - scrolledPast() - main.clientHeight / 2;
    redraw(focus);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (!isShortcut(event)) return;
    const row = focusedRow();
    const at = row ? Number(row.ariaRowIndex) - 2 : -1;
    const arrows = row && { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: Infinity };
    /** @type {Record<string, number>} */
    const moves = { j: at + 1, k: at - 1, ...arrows };
    const to = moves[event.key];
    if (to !== undefined) focusRow(to);
    else if (event.key === "x" && row) toggle(at, false);
    else return;
    event.preventDefault();
  }

  /** A slot owns one row's elements, and repeats its markup until something about it changes.
   * @returns {Slot} */
  function newSlot() {
    const key = Symbol();
    return memo((host, index, selected, height) => {
      const style = { top: `${index * height}px`, height: `${height}px` };
      return h(
        "div.row",
        { key, role: "row", "aria-rowindex": index + 2, "data-selected": selected, style },
        hostCells(host, selected, (event) => toggle(index, event.shiftKey)),
      );
    });
  }

  /** A host keeps its slot while it is in view. After a jump, as when the scroll bar is dragged,
   * the slots are refilled in place, which is far cheaper than making their elements again.
   * @param {Host[]} visible */
  function assignSlots(visible) {
    const jumped = !visible.some(({ name }) => slots.has(name));
    const spare = jumped && !focusedRow() ? [...slots.values()] : [];
    slots = new Map(
      visible.map(({ name }, at) => [name, slots.get(name) ?? spare[at] ?? newSlot()]),
    );
  }

  main.addEventListener("scroll", () => step() !== drawnAt && redraw(), { signal, passive: true });
  addEventListener("keydown", onKey, { signal });

  /** @param {Host[]} shown @param {string} sort */
  return (shown, sort) => {
    hosts = shown;
    const height = rowHeight();
    const length = Math.ceil(main.clientHeight / height) + 2 * SPARE_ROWS + STEP_ROWS;
    drawnAt = step();
    const first = Math.max(0, Math.min(drawnAt * STEP_ROWS - SPARE_ROWS, hosts.length - length));
    const visible = hosts.slice(first, first + length);
    assignSlots(visible);
    const chosen = selection.size && hosts.filter((host) => selection.has(host.name)).length;
    const all = chosen > 0 && chosen === hosts.length;

    return h(
      "div.hosts",
      { role: "table", "aria-label": "Hosts", "aria-rowcount": hosts.length + 1 },
      header(sort, { checked: all, indeterminate: chosen > 0 && !all }, () => select(hosts, !all)),
      h(
        "div.rows",
        { role: "rowgroup", style: { height: `${hosts.length * height}px` } },
        visible.map((host, offset) =>
          slots.get(host.name)?.(host, first + offset, selection.has(host.name), height, tick()),
        ),
      ),
    );
  };
}

function focusedRow() {
  return document.activeElement?.closest(".rows > .row");
}

/** @param {string} sort @param {{ checked: boolean, indeterminate: boolean }} state
 * @param {() => void} onclick */
function header(sort, state, onclick) {
  const box = { type: "checkbox", "aria-label": "Select all hosts shown", ...state, onclick };
  return h(
    "div.row.head",
    { role: "row", "aria-rowindex": 1 },
    h("div.cell.in-select", { role: "columnheader" }, h("input", box)),
    COLUMNS.map((column) => heading(column, sort)),
    h("div.cell.in-menu", { role: "columnheader" }, h("span.unseen", "Actions")),
  );
}

/** @param {{ name: string, label: string }} column @param {string} sort */
function heading({ name, label }, sort) {
  const active = sort === name || sort === `-${name}`;
  const ascending = (sort === name) === (name === "name");
  const order = ascending ? "ascending" : "descending";
  const onclick = () => changeQuery({ sort: sort === name ? `-${name}` : name });
  return h(
    `div.cell.in-${name}`,
    { role: "columnheader", "aria-sort": active ? order : undefined },
    h("button", { type: "button", onclick }, label, active && icon(ascending ? "up" : "down")),
  );
}
