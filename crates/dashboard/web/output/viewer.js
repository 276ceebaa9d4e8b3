// Lines in colour, with search and follow. It shows both a command's output and the system log.

/** @import { Content } from "../lib/dom.js" */
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { icon } from "../ui/icon.js";
import { button, iconButton } from "../ui/parts.js";
import { LineBuffer } from "./buffer.js";
import { coloured } from "./line.js";
import { Scroller } from "./scroller.js";
import { Search } from "./search.js";

export class Viewer {
  buffer = new LineBuffer();
  #label;
  #scroller;
  /** @type {Search | undefined} */
  #search;

  /** @param {string} label */
  constructor(label) {
    this.#label = label;
    this.#scroller = new Scroller(label);
  }

  clear() {
    this.buffer = new LineBuffer();
    this.#find(this.#search?.query ?? "");
  }

  /** @param {{ heading: Content, ifEmpty: string, tools?: Content, complete?: boolean }} parts */
  view({ heading, ifEmpty, tools, complete }) {
    const scroller = this.#scroller;
    const { rows } = this.buffer;
    this.#continueSearch();
    scroller.draw(rows, (row) => this.#row(row));
    const toggleFollow = () => {
      scroller.following = !scroller.following;
    };
    return h(
      "div.viewer",
      {
        "data-rows": rows,
        "data-complete": complete,
        style: { "--rows": String(rows), "--digits": String(String(rows).length) },
      },
      h(
        "div.viewer-bar",
        h("div.viewer-heading", heading),
        h("span.viewer-count", counted(rows, "line")),
        this.#searchBox(),
        button([icon("follow"), h("span", "Follow")], toggleFollow, {
          kind: "quiet",
          "aria-pressed": scroller.following,
        }),
        tools,
      ),
      scroller.element,
      rows === 0 && h("p.viewer-empty", ifEmpty),
    );
  }

  /** @param {number} row */
  #row(row) {
    const line = this.buffer.line(row);
    const current = row === this.#search?.currentRow;
    return h(
      "div.line",
      { key: row, "data-number": line.number, "data-current": current },
      coloured(line.text, this.#search?.pattern),
    );
  }

  #searchBox() {
    const search = this.#search;
    const found = search?.rows.length ?? 0;
    const position = found > 0 && `${number((search?.current ?? 0) + 1)} of ${number(found)}`;
    return h(
      "div.viewer-search",
      h(
        "label.search",
        icon("search"),
        h("input", {
          type: "search",
          placeholder: "Search",
          "aria-label": `Search ${this.#label.toLowerCase()}`,
          value: search?.query ?? "",
          oninput: (event) => this.#find(event.target.value),
          onkeydown: (event) => {
            if (event.key === "Enter") this.#step(event.shiftKey ? -1 : 1);
          },
        }),
      ),
      search && [
        h("output", position || (search.finished ? "No match" : "Searching…")),
        iconButton("up", "Previous match", () => this.#step(-1)),
        iconButton("down", "Next match", () => this.#step(1)),
      ],
    );
  }

  /** @param {string} query */
  #find(query) {
    this.#search = query ? new Search(this.buffer, query) : undefined;
  }

  #continueSearch() {
    const search = this.#search;
    if (!search || search.finished) return;
    const hadMatch = search.rows.length > 0;
    search.advance();
    if (!hadMatch) this.#revealMatch();
    if (!search.finished) redraw();
  }

  /** @param {1 | -1} direction */
  #step(direction) {
    this.#search?.step(direction);
    this.#revealMatch();
  }

  #revealMatch() {
    const row = this.#search?.currentRow;
    if (row === undefined) return;
    this.#scroller.reveal(row);
    redraw(() =>
      this.#scroller.element
        .querySelector("[data-current] mark")
        ?.scrollIntoView({ block: "nearest", inline: "nearest" }),
    );
  }
}
