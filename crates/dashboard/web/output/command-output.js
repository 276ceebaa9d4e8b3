// A command's output, fetched from the line at which the last request stopped.

/** @import { Content } from "../lib/dom.js" */
/** @import { OutputLines } from "../api/types.js" */
import { API, apiError, get, path } from "../api/client.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { pause } from "../lib/time.js";
import { icon } from "../ui/icon.js";
import { Viewer } from "./viewer.js";

const RETRY_MS = 1000;

export class CommandOutput {
  #viewer = new Viewer("Output");
  #id;
  #next = 0;
  #done = false;
  #problem = "";

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
  }

  /**
   * Reads until the output ends or `signal` aborts. A browser has only six connections to a server
   * for all its tabs, so nothing is read for output that nobody is looking at.
   * @param {AbortSignal} signal
   */
  async read(signal) {
    while (!this.#done && !signal.aborted) {
      if (document.hidden) {
        await pause(RETRY_MS, signal);
        continue;
      }
      try {
        const route = path`commands/${this.#id}/lines?from=${this.#next}&wait=true`;
        /** @type {OutputLines} */
        const lines = await get(route, signal);
        if (!signal.aborted) this.#append(lines);
      } catch (thrown) {
        const error = apiError(thrown);
        if (!error.passing) return void (this.#problem = error.message);
        await pause(RETRY_MS, signal);
      }
    }
  }

  /** @param {OutputLines} lines */
  #append({ first, next, text, done }) {
    const { buffer } = this.#viewer;
    const cut = first - this.#next;
    if (cut > 0) buffer.append(`\x1b[33m··· ${counted(cut, "line")} not kept ···\n`);
    buffer.append(text, first + 1);
    this.#next = next;
    this.#done = done;
  }

  /** @param {Content} heading @param {Content} [tools] */
  view(heading, tools) {
    const label = "Download the output";
    const download = {
      href: API + path`commands/${this.#id}/output`,
      download: `nixfleet-${this.#id}.log`,
      title: label,
      "aria-label": label,
    };
    return this.#viewer.view({
      heading,
      complete: this.#done,
      ifEmpty: this.#problem || (this.#done ? "There is no output." : "Waiting for output…"),
      tools: [h("a.icon-button", download, icon("download")), tools],
    });
  }
}
