// What an operator can do about a command that has not ended. The server says which actions apply.

/** @import { Content } from "../lib/dom.js" */
/** @import { Action, Command } from "../api/types.js" */
import { firstHosts } from "../api/hosts.js";
import { listen } from "../api/live.js";
import { hasOffers, trackCommand } from "../api/resource.js";
import { may } from "../api/session.js";
import { mayChangeHost, mayOperate, ownTags } from "../fleet/reach.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { href } from "../lib/route.js";
import { snippet } from "../ui/copy.js";
import { confirm, dialog } from "../ui/dialog.js";
import { button, pending } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { awaitsDecision, commandName } from "../ui/words.js";
import { progressLine } from "./progress.js";
import { aborted, act, confirmKill, stopJob } from "./stop.js";
import { rollBack } from "./way-back.js";

const MOST_OTHERS = 8;

/** Watched commands whose question has not been put, as a dialog was open.
 * @type {Map<string, Command>} */
const unasked = new Map();

/** Tracks a command for someone who is watching it, and asks them when it needs a person.
 * @param {AbortSignal} signal @param {string} id */
export function watchCommand(signal, id) {
  let lastState = "";
  /** @param {Command} command */
  const askIfOwn = async (command) => {
    if (!(await mayOperate(command.host)) || signal.aborted || lastState !== command.state) return;
    unasked.set(id, command);
    askNext();
  };
  const tracked = trackCommand(signal, id, (command) => {
    const entered = command.state !== lastState;
    lastState = command.state;
    if (!awaitsDecision(command)) unasked.delete(id);
    else if (entered && !aborted.has(id)) void askIfOwn(command);
    if (command.final && aborted.delete(id)) void offerRollback(command);
  });
  signal.addEventListener("abort", () => unasked.delete(id));
  // What can still be done about a command that has ended depends on its host.
  listen(signal, {
    delta: ({ hosts }) => {
      const command = tracked.value;
      const offers = command?.final && hasOffers(command);
      if (offers && hosts?.some((it) => it.name === command.host)) void tracked.refresh();
    },
  });
  return tracked;
}

function askNext() {
  const [next] = unasked.values();
  if (next && !document.querySelector("dialog")) void decide(next.host, next);
}

/** @param {Command} command @param {Content} [kill] The label of that button. @returns {Content} */
export function commandButtons(command, kill = "Kill…") {
  if (!mayChangeHost(command.host)) return null;
  if (awaitsDecision(command)) {
    return button("Decide…", () => decide(command.host, command), { kind: "primary" });
  }
  return [
    command.actions.includes("mark_offline") && button("Mark offline", () => markOffline(command)),
    command.actions.includes("kill")
      ? button(kill, () => confirmKill(command))
      : command.actions.includes("ignore") &&
        button("Ignore", () => act(command, { action: "ignore" })),
  ];
}

/** The dialog for a hard timeout or a missed reconnect. It closes once the question is settled,
 * whoever or whatever settles it.
 * @param {string} host @param {{ id: string, state: string, command: string }} summary */
export async function decide(host, { id, state, command: kind }) {
  const title =
    state === "timeout"
      ? `${host} has not come back`
      : `${commandName(kind)} on ${host} has timed out`;
  /** @type {(() => unknown) | undefined} */
  const next = await dialog(title, (close, signal) => {
    let isDrawn = false;
    const settled = () => close(askNext);
    const tracked = trackCommand(signal, id, (command) => {
      if (command.state !== state) {
        // The button was older than the news, and a dialog that only flashed would not say so.
        if (!isDrawn) tellSettled(command);
        isDrawn = true;
        return settled();
      }
      // The choices arrive after the dialog has opened.
      if (!isDrawn) redraw(() => signal.aborted || focusFirstChoice());
      isDrawn = true;
    });
    return () =>
      tracked.value ? [question(tracked.value, settled), others(host, close)] : pending(tracked);
  });
  unasked.delete(id);
  // Whoever dismisses one question is not asked the rest, which stay under Needs attention.
  if (next) next();
  else unasked.clear();
}

/** @param {Command} command */
function tellSettled({ id, host, command: kind, message }) {
  const title = `${commandName(kind)} on ${host} is past that question`;
  toast({ tone: "neutral", title, message, href: href.command(id) });
}

function focusFirstChoice() {
  /** @type {HTMLElement | null} */ (document.querySelector("dialog .options button"))?.focus();
}

/** The other hosts that wait for a decision.
 * @param {string} host @param {(next: () => unknown) => void} close */
function others(host, close) {
  const filter = { condition: "undecided", tag: ownTags(), sort: "name" };
  const { items = [], total = 0 } = (may("operator") && firstHosts(filter, MOST_OTHERS + 1)) || {};
  const waiting = items.filter(({ name }) => name !== host);
  // The host of this dialog is one of those counted.
  const count = Math.max(waiting.length, total - 1);
  return (
    waiting.length > 0 &&
    h(
      "div.others",
      { role: "group", "aria-label": "Other hosts" },
      `Also waiting for a decision: ${counted(count, "host")}`,
      waiting
        .slice(0, MOST_OTHERS)
        .map(
          ({ name, command }) =>
            command && button(name, () => close(() => decide(name, command)), { key: name }),
        ),
    )
  );
}

/** @param {Command} command @param {() => void} close */
function question(command, close) {
  const { likely_causes: causes, host_commands: commands } = command;
  /** @param {Action} action @param {string} label @param {string} effect @param {() => unknown} choose */
  const option = (action, label, effect, choose) =>
    command.actions.includes(action) &&
    h("li", button(label, choose, { "data-tone": /kill|abort/.test(action) && "bad" }), effect);
  /** @param {number} minutes @param {string} effect */
  const wait = (minutes, effect) =>
    option("wait", `Wait ${minutes} min`, effect, () => act(command, { action: "wait", minutes }));
  /** @param {"kill" | "abort"} action */
  const stop = async (action) => {
    if (!(await stopJob(command, action)) || !command.actions.includes("mark_offline")) return;
    // Nothing else changes until the host is heard from.
    close();
    toast({ tone: "warning", title: `The job is killed when ${command.host} is back` });
  };

  return [
    h(
      "div.prose",
      h("p.reason", command.message),
      command.state === "timeout_pending" && progressLine(command),
      causes.length > 0 && [
        h("h3", "Likely causes"),
        h(
          "ul",
          causes.map((cause) => h("li", cause)),
        ),
      ],
      commands.length > 0 && [
        h("h3", `To find out, run on ${command.host}`),
        commands.map((text) => snippet(text, `Copy ${text}`)),
      ],
    ),
    h(
      "ul.options",
      wait(5, "Ask again in five minutes."),
      wait(30, "Ask again in half an hour."),
      option("mark_offline", "Mark offline", "End the command without a verdict.", () =>
        act(command, { action: "mark_offline" }),
      ),
      option("kill", "Kill", "Stop the job.", () => stop("kill")),
      option(
        "abort",
        "Abort",
        "Stop the job, and offer a way back if it has changed the host.",
        () => stop("abort"),
      ),
      option("ignore", "Ignore", "Stop watching. The job may carry on.", () =>
        act(command, { action: "ignore" }),
      ),
    ),
  ];
}

/** @param {Command} command */
async function markOffline(command) {
  const effect = "The command ends without a verdict. The job may still be running on the host.";
  if (await confirm(`Mark ${command.host} offline?`, effect, "Mark offline")) {
    await act(command, { action: "mark_offline" });
  }
}

/** @param {Command} command */
async function offerRollback({ host, way_back: way }) {
  if (way) await rollBack([{ host, ...way }], h("p", "The job was aborted."));
}
