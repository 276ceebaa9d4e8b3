// Asking one host or many to run a command, and what is offered when they refuse.

/** @import { Command, CommandKind, Request } from "../api/types.js" */
/** @import { Menu } from "../ui/menu.js" */
import { apiError, path, send } from "../api/client.js";
import { live } from "../api/live.js";
import { terms } from "../freeze/actions.js";
import { h } from "../lib/dom.js";
import { counted, listed } from "../lib/format.js";
import { currentRoute, go, href } from "../lib/route.js";
import { addTab, openTab } from "../output/tabs.js";
import { ask } from "../ui/dialog.js";
import { prose } from "../ui/parts.js";
import { toast } from "../ui/toast.js";
import { named } from "../ui/words.js";

/** A command on more hosts than this is followed in the list, not in tabs. */
const MOST_TABS = 6;

/** @type {Record<string, string>} */
const EXPLANATIONS = {
  "pull-switch": "Fetch the target commit, build it and activate it.",
  build: "Build the target commit and show what would change.",
  pull: "Fetch and evaluate the target commit.",
  switch: "Build and activate the commit that is checked out.",
  test: "Run the test scripts.",
  rollback: "Activate the previous system.",
  "restart-agent": "Start the agent afresh.",
  reboot: "Restart the machine.",
  clean: "Collect garbage, and delete the generations that the host does not keep.",
};
const BOOT_EXPLANATION = "Install the target commit, and activate nothing.";
const DISRUPTIVE = new Set(["rollback", "reboot"]);

/** @param {string[]} hosts @param {string[]} [allowed] The kinds to offer. @returns {Menu} */
export function commandMenu(hosts, allowed = Object.keys(EXPLANATIONS)) {
  /** @param {CommandKind} command */
  const item = (command) =>
    allowed.includes(command) && {
      label: named(command),
      detail: EXPLANATIONS[command],
      danger: DISRUPTIVE.has(command),
      run: () => run(hosts, { command }),
    };
  /** @param {CommandKind[]} commands */
  const items = (...commands) => commands.map(item);
  const atBoot = allowed.includes("pull-switch") && {
    label: "Switch at next boot",
    detail: BOOT_EXPLANATION,
    run: () => run(hosts, { command: "pull-switch", boot: true }),
  };
  return [
    items("pull-switch", "build", "test"),
    [item("pull"), item("switch"), atBoot],
    items("clean", "restart-agent", "rollback", "reboot"),
  ];
}

/** Asks first if the command is disruptive or for several hosts.
 * @param {string[]} hosts @param {Request} request */
export async function run(hosts, request) {
  const disruptive = DISRUPTIVE.has(request.command);
  if (hosts.length > 1 || disruptive) {
    const label = named(request.command);
    const explanation = request.boot ? BOOT_EXPLANATION : EXPLANATIONS[request.command];
    const agreed = await ask(
      `${label} ${subject(hosts)}?`,
      [
        h("p", request.system ? ["Activate ", h("code", request.system), "."] : explanation),
        hosts.length > 1 && h("p.soft", `All at once on ${listed(hosts)}.`),
      ],
      [{ label, answer: true, kind: disruptive ? "danger" : "primary" }],
    );
    if (!agreed) return;
  }
  await start(hosts, request);
}

/** @typedef {{ host: string, code: string, message: string, alternatives: string[] }} Refusal */

/** @typedef {{ accepted: Command[], refused: Refusal[] }} Answers */

/** @param {string[]} hosts @param {Request} request @returns {Promise<void>} */
export async function start(hosts, request) {
  await settle(request, await submit(hosts, request));
}

/** Follows the commands that have started, and offers ways on for the rest.
 * @param {Request} request @param {Answers} answers */
export async function settle(request, { accepted, refused }) {
  follow(accepted);
  if (refused.length === 0) return;

  const alternative = await offerAlternatives(request, refused, accepted.length);
  if (!alternative) return;
  const again = refused.filter((it) => it.alternatives.includes(alternative)).map((it) => it.host);
  /** @type {Partial<Request>} */
  const change = alternative === "force" ? { force: true } : { command: "pull-switch" };
  await start(again, { ...request, ...change });
}

/** @param {string[]} hosts @param {Request} request @returns {Promise<Answers>} */
export async function submit(hosts, request) {
  const [host] = hosts;
  if (host !== undefined && hosts.length === 1) {
    try {
      return { accepted: [await send("POST", path`hosts/${host}/commands`, request)], refused: [] };
    } catch (thrown) {
      const { status, code, message, alternatives } = apiError(thrown);
      if (status !== 409) throw thrown;
      return { accepted: [], refused: [{ host, code, message, alternatives }] };
    }
  }
  /** @type {Command[]} */
  const commands = await send("POST", "commands", { hosts, ...request });
  return {
    accepted: commands.filter((command) => command.state !== "blocked"),
    refused: commands.filter((command) => command.state === "blocked"),
  };
}

/** @param {Command[]} commands */
function follow(commands) {
  const [first] = commands;
  if (!first) return;
  const wantsPage = first.command === "build" || currentRoute().section === "commands";
  if (commands.length === 1 && wantsPage) {
    go(href.command(first.id));
  } else if (commands.length > MOST_TABS) {
    const title = `${named(first.command)} started on ${counted(commands.length, "host")}`;
    toast({ tone: "busy", title });
  } else {
    for (const { id } of commands) addTab(id);
    openTab(first.id);
  }
}

/** @param {Request} request @param {Refusal[]} refused @param {number} started */
function offerAlternatives(request, refused, started) {
  const hosts = refused.map((refusal) => refusal.host);
  /** @param {Refusal} refusal */
  const freezeOf = ({ code, host }) => (code === "frozen" ? live.hosts.get(host)?.frozen : null);
  const reasons = [...Map.groupBy(refused, (it) => freezeOf(it)?.id ?? it.code).values()];
  /** @param {Refusal[]} alike */
  const reason = (alike) => {
    const [first] = alike;
    const freeze = first && freezeOf(first);
    return h(
      "p.reason",
      hosts.length > 1 && h("strong", listed(alike.map((refusal) => refusal.host))),
      h("span", freeze ? freeze.reason : prose(first?.message ?? "")),
      freeze && h("span.soft", terms(freeze), `. It covers ${freeze.scope}.`),
    );
  };
  const offers = WAYS_ON.filter(({ answer }) =>
    refused.some((refusal) => refusal.alternatives.includes(answer)),
  );
  return ask(
    `${named(request.command)} was refused for ${subject(hosts)}`,
    [
      started > 0 && h("p", `It has started on ${counted(started, "other host")}.`),
      reasons.map(reason),
      offers.map(({ label, effect }) => h("p.soft", h("strong", label), ` ${effect}`)),
    ],
    offers,
  );
}

/** @type {{ answer: string, label: string, effect: string, kind?: "primary" }[]} */
const WAYS_ON = [
  { answer: "force", label: "Force", effect: "skips this check and runs the command anyway." },
  {
    answer: "pull_first",
    label: "Pull first",
    effect: "fetches the target commit and then switches to it.",
    kind: "primary",
  },
];

/** @param {string[]} hosts */
function subject(hosts) {
  return hosts.length === 1 ? listed(hosts) : counted(hosts.length, "host");
}
