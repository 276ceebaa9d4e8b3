// Scrolls through any number of equally tall rows, with only the visible ones in the document.
//
// Browsers cap an element's height, some below nine million pixels. Past MOST_HEIGHT the scroll bar
// therefore only stands for `#top`, and the wheel and the keys move `#top` directly, so that a step
// is as long in a million lines as in a hundred.

/** @import { Content } from "../lib/dom.js" */
import { create, render } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";

/** As in output.css. */
const ROW_HEIGHT = 20;
const MOST_HEIGHT = 4_000_000;
const PADDING = 8;

export class Scroller {
  element = create("div.scroller");
  /** Whether it stays at the end as rows are added. */
  following = true;
  #track = create("div.scroller-track");
  #window = create("div.scroller-window");
  #rows = create("div.scroller-rows");
  #count = 0;
  /** The offset into the rows, in pixels. */
  #top = 0;
  /** The element's scroll position when it last agreed with `#top`. */
  #agreed = 0;
  #height = 0;

  /** @param {string} label */
  constructor(label) {
    const { element } = this;
    Object.assign(element, { tabIndex: 0, role: "group", ariaLabel: label });
    element.append(this.#track);
    this.#track.append(this.#window);
    this.#window.append(this.#rows);
    element.addEventListener("scroll", () => redraw());
    element.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    element.addEventListener("keydown", (event) => this.#onKey(event));
  }

  get #fullHeight() {
    return this.#count * ROW_HEIGHT + 2 * PADDING;
  }

  get #lowest() {
    return Math.max(0, this.#fullHeight - this.#height);
  }

  /** Pixels of rows for each pixel of the scroll bar's travel. */
  get #scale() {
    return Math.max(1, this.#lowest / (MOST_HEIGHT - this.#height));
  }

  /** @param {number} row */
  reveal(row) {
    this.#moveTo(row * ROW_HEIGHT - this.#height / 2);
    this.following = false;
  }

  /** @param {number} count @param {(row: number) => Content} drawRow */
  draw(count, drawRow) {
    const { element } = this;
    if (!element.isConnected) {
      // It has no size yet, and the browser forgets the position of a detached element.
      this.#agreed = 0;
      return redraw();
    }
    if (element.clientHeight === this.#height && element.scrollTop !== this.#agreed) {
      this.#moveTo(element.scrollTop * this.#scale);
    }
    this.#count = count;
    this.#height = element.clientHeight;
    this.#top = this.following ? this.#lowest : Math.min(this.#top, this.#lowest);

    this.#track.style.height = `${Math.min(this.#fullHeight, MOST_HEIGHT)}px`;
    this.#window.style.height = `${Math.min(this.#fullHeight, this.#height)}px`;
    const position = this.#top / this.#scale;
    if (Math.abs(element.scrollTop - position) >= 1) element.scrollTop = position;
    this.#agreed = element.scrollTop;

    const first = Math.max(0, Math.floor((this.#top - PADDING) / ROW_HEIGHT));
    const length = Math.min(count - first, Math.ceil(this.#height / ROW_HEIGHT) + 1);
    this.#rows.style.translate = `0 ${Math.round(first * ROW_HEIGHT + PADDING - this.#top)}px`;
    render(
      this.#rows,
      Array.from({ length }, (_, index) => drawRow(first + index)),
    );
  }

  /** @param {number} top */
  #moveTo(top) {
    this.#top = Math.max(0, Math.min(top, this.#lowest));
    this.following = this.#lowest - this.#top <= 2 * this.#scale;
    redraw();
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (this.#scale === 1 || sideways || event.ctrlKey) return;
    event.preventDefault();
    this.#moveTo(this.#top + event.deltaY * ([1, ROW_HEIGHT][event.deltaMode] ?? this.#height));
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const page = this.#height - ROW_HEIGHT;
    const distance = {
      ArrowUp: -ROW_HEIGHT,
      ArrowDown: ROW_HEIGHT,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
    }[event.key];
    if (distance === undefined) return;
    event.preventDefault();
    this.#moveTo(this.#top + distance);
  }
}
