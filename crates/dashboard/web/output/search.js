/** @import { LineBuffer } from "./buffer.js" */
import { literally } from "../lib/format.js";
import { withoutColour } from "./ansi.js";

const SLICE_MS = 6;

/** Finds the rows that hold some text, a little in each frame, and keeps up as more arrive. */
export class Search {
  /** @type {number[]} */
  rows = [];
  /** An index into `rows`. */
  current = 0;
  #buffer;
  #searched = 0;

  /** @param {LineBuffer} buffer @param {string} query Not empty. Case is ignored. */
  constructor(buffer, query) {
    this.#buffer = buffer;
    this.query = query;
    this.pattern = new RegExp(literally(query), "gi");
  }

  get finished() {
    return this.#searched === this.#buffer.chunks.length;
  }

  get currentRow() {
    return this.rows[this.current];
  }

  advance() {
    const deadline = performance.now() + SLICE_MS;
    do {
      const chunk = this.#buffer.chunks[this.#searched];
      if (!chunk) return;
      this.#scan(withoutColour(chunk.text), chunk.row);
      this.#searched++;
    } while (performance.now() < deadline);
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const count = this.rows.length;
    if (count > 0) this.current = (this.current + direction + count) % count;
  }

  /** @param {string} text @param {number} row */
  #scan(text, row) {
    const pattern = new RegExp(this.pattern);
    let end = text.indexOf("\n");
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      for (; end < match.index; row++) end = text.indexOf("\n", end + 1);
      this.rows.push(row);
      pattern.lastIndex = end + 1;
    }
  }
}
