// A tab in Chromium with nothing listening in. Playwright has every request and every WebSocket
// frame reported to it, and a measurement would count that as the page's own time.

/** @import { Readable, Writable } from "node:stream" */
/** @import { Sandbox } from "./sandbox.js" */
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { launchOptions } from "./programs.js";

const PATIENCE_MS = 240_000;
const FLAGS = [
  ...["--headless", "--no-sandbox", "--no-first-run", "--remote-debugging-pipe"],
  ...["--disable-background-networking", "--disable-component-update", "--disable-extensions"],
];

export class BareTab {
  #requests;
  /** Emits each answer under its id, and each event under its name. */
  #heard = new EventEmitter();
  #lastId = 0;
  /** @type {string | undefined} */
  #session;

  /** The browser ends with the sandbox. @param {Sandbox} sandbox */
  constructor(sandbox) {
    const flags = [...FLAGS, `--user-data-dir=${sandbox.path("chromium")}`];
    const { stdio } = spawn(launchOptions().executablePath, flags, {
      env: sandbox.env,
      stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
    });
    this.#requests = /** @type {Writable} */ (stdio[3]);
    let partial = "";
    /** @type {Readable} */ (stdio[4]).setEncoding("utf8").on("data", (text) => {
      const messages = (partial + text).split("\0");
      partial = messages.pop() ?? "";
      for (const message of messages.map((json) => JSON.parse(json))) {
        this.#heard.emit(String(message.id ?? message.method), message);
      }
    });
  }

  /** @param {Sandbox} sandbox @param {{ width: number, height: number }} size */
  static async open(sandbox, size) {
    const tab = new BareTab(sandbox);
    const { targetId } = await tab.send("Target.createTarget", { url: "about:blank" });
    tab.#session = (await tab.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    await tab.send("Page.enable");
    const screen = { ...size, deviceScaleFactor: 1, mobile: false };
    await tab.send("Emulation.setDeviceMetricsOverride", screen);
    return tab;
  }

  /** Calls a method of the DevTools protocol. @param {string} method @param {object} [params] */
  async send(method, params) {
    const id = ++this.#lastId;
    this.#requests.write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
    const { result, error } = await this.#next(String(id));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  /** @param {string} url */
  async go(url) {
    await Promise.all([this.#next("Page.loadEventFired"), this.send("Page.navigate", { url })]);
  }

  /** Runs a function in the page.
   * @template {unknown[]} A, R
   * @param {(...args: A) => R} work @param {A} args @returns {Promise<Awaited<R>>} */
  async run(work, ...args) {
    const expression = `(${work})(...${JSON.stringify(args)})`;
    const request = { expression, awaitPromise: true, returnByValue: true };
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", request);
    if (exceptionDetails) throw new Error(result.description);
    return result.value;
  }

  /** @param {string} name */
  async #next(name) {
    const [message] = await once(this.#heard, name, { signal: AbortSignal.timeout(PATIENCE_MS) });
    return message;
  }
}
