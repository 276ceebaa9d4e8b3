// What needs a person, most urgent first, each with the next step.

/** @import { Content } from "../lib/dom.js" */
/** @import { Fleet, Host, RolloutSummary } from "../api/types.js" */
/** @import { Status } from "../ui/parts.js" */
/** @import { Census } from "./census.js" */
import { may } from "../api/session.js";
import { decide } from "../command/decide.js";
import { run } from "../command/run.js";
import { h } from "../lib/dom.js";
import { brief, counted, listed, number, shortCommit } from "../lib/format.js";
import { href } from "../lib/route.js";
import { ago } from "../lib/time.js";
import { startRollout } from "../rollout/start.js";
import { tell } from "../ui/dialog.js";
import { icon } from "../ui/icon.js";
import { button, linkButton, prose, statusIcon } from "../ui/parts.js";
import { COMPARTMENTS, standingLook } from "../ui/words.js";

/** More hosts than this with the same kind of trouble share one item. */
const MOST_APART = 2;
/** As many as fit in the card without scrolling. */
const IN_VIEW = 4;
const ENDED = new Set(["completed", "cancelled", "rolled_back"]);

/** @typedef {Status & { detail: string, action?: Content }} Item */

/** @param {Fleet} fleet @param {Census} census @param {Map<string, RolloutSummary>} rollouts */
export function attention(fleet, { group, total }, rollouts) {
  // A host is named once, for the most pressing reason.
  const mentioned = new Set([...group("undecided"), ...group("stalled")]);
  const rest = (/** @type {string} */ name) => group(name).filter((host) => !mentioned.has(host));
  /** @type {Item[]} */
  const items = [
    ...unreadable(fleet),
    ...each(group("undecided"), "wait for a decision", { sort: "activity" }, undecided),
    ...[...rollouts.values()].filter((it) => !ENDED.has(it.state)).map(rollout),
    ...each(rest("failing"), "are failing", { show: "failing" }, failing),
    ...refused(fleet),
    ...conflicts(fleet),
    ...each(group("stalled"), "have stalled", { sort: "activity" }, stalled),
    ...behind(group("behind"), fleet),
    ...each(group("reboot"), "need a reboot", { show: "reboot" }, needsReboot),
    ...each(rest("offline"), "are offline", { show: "offline" }, offline),
  ];
  const busy = group("busy").length;
  const allCurrent = group("current").length === total;
  return h(
    "section.card.attention",
    { "aria-label": "Needs attention" },
    h(
      "header",
      h("h2", "Needs attention"),
      items.length > 0 && h("span.tally", items.length),
      items.length > IN_VIEW && h("span.overflow", `${items.length - IN_VIEW} more below`),
    ),
    items.length > 0
      ? h("ul", { tabindex: 0 }, items.map(entry))
      : h(
          "p.all-well",
          icon("good", "good"),
          h("strong", "Nothing needs attention"),
          busy > 0
            ? `${counted(busy, "command")} under way.`
            : allCurrent && "Every host runs the target commit.",
        ),
  );
}

/** @param {Item} item */
function entry(item) {
  return h(
    "li",
    { key: item.label },
    statusIcon(item),
    h("p", { title: item.detail }, h("strong", item.label), " ", h("span", brief(item.detail))),
    item.action,
  );
}

/** @param {Host[]} hosts @param {string} predicate @param {Record<string, string>} query
 * @param {(host: Host) => Item} describe @returns {Item[]} */
function each(hosts, predicate, query, describe) {
  const [first] = hosts;
  if (!first || hosts.length <= MOST_APART) return hosts.map(describe);
  const label = `${number(hosts.length)} hosts ${predicate}`;
  const action = linkButton("Show", href.fleet(query));
  return [{ ...describe(first), label, detail: names(hosts), action }];
}

/** @param {Host[]} hosts */
function names(hosts) {
  return listed(
    hosts.map((host) => host.name),
    4,
  );
}

/** @param {Fleet} fleet @returns {Item[]} */
function unreadable({ target_error: detail }) {
  return detail ? [{ tone: "bad", label: "The repository cannot be read", detail }] : [];
}

/** @param {Fleet} fleet @returns {Item[]} */
function refused(fleet) {
  return [...Map.groupBy(fleet.refused_agents, (it) => it.reason)].map(([detail, agents]) => {
    const label = `Cannot serve ${listed(agents.map((agent) => agent.name))}`;
    const action = button("See why", () => tell(label, h("p", prose(detail))));
    return { tone: "bad", label, detail, action };
  });
}

/** @param {Fleet} fleet @returns {Item[]} */
function conflicts(fleet) {
  return [...Map.groupBy(fleet.conflicts, (it) => it.name)].map(([name, claims]) => ({
    tone: "warning",
    icon: "shield",
    label: `Another machine claims to be ${name}`,
    detail: `refused from ${listed(claims.map((claim) => claim.address))}`,
    action: linkButton("Review", href.host(name)),
  }));
}

/** @param {Host} host @returns {Item} */
function undecided({ name, command }) {
  return {
    tone: "warning",
    icon: "clock",
    label: `${name} waits for a decision`,
    detail: command?.message ?? "",
    action:
      command &&
      (may("operator")
        ? button("Decide…", () => decide(name, command), { kind: "primary" })
        : linkButton("Open", href.command(command.id))),
  };
}

/** @param {RolloutSummary} summary @returns {Item} */
function rollout({ id, commit, label, tone, message }) {
  return {
    tone,
    label: `Rollout of ${shortCommit(commit)}: ${label}`,
    detail: message,
    action: linkButton("Open", href.rollout(id)),
  };
}

/** @param {Host} host @returns {Item} */
function failing(host) {
  const { name, command } = host;
  const failed = command?.final && ["bad", "warning"].includes(command.tone) ? command : undefined;
  const broken = COMPARTMENTS.map((it) => host[it]).find((it) => it.status === "error");
  return {
    tone: "bad",
    label: `${name} is failing`,
    detail: (failed ?? broken)?.message ?? "",
    action: linkButton("See why", failed ? href.command(failed.id) : href.host(name)),
  };
}

/** @param {Host} host @returns {Item} */
function stalled({ name, command }) {
  return {
    tone: "warning",
    label: `${name} has stalled`,
    detail: command?.message ?? "",
    action: command && linkButton("Open", href.command(command.id)),
  };
}

/** A host that is busy may be catching up already.
 * @param {Host[]} all @param {Fleet} fleet @returns {Item[]} */
function behind(all, fleet) {
  const hosts = all.filter((host) => host.command?.final !== false);
  const [first] = hosts;
  if (!first) return [];
  const chosen = () => hosts.map((host) => host.name);
  const alone = hosts.length === 1;
  const update = alone
    ? button("Pull and switch", () => run(chosen(), { command: "pull-switch" }))
    : button("Roll out…", () => startRollout(chosen()));
  return [
    {
      ...standingLook("behind"),
      label: alone ? `${first.name} is behind` : `${number(hosts.length)} hosts are behind`,
      detail: alone ? whyBehind(first, fleet) : names(hosts),
      action: may("operator") ? update : linkButton("Show", href.fleet({ show: "behind" })),
    },
  ];
}

/** @param {Host} host @param {Fleet} fleet */
function whyBehind({ running_commit: runs, system, agent }, { target }) {
  if (target && runs !== target.id) {
    return `it runs ${runs ? shortCommit(runs) : "no known commit"}; the target is ${shortCommit(target.id)}`;
  }
  return [system, agent].find((it) => it.status === "outdated")?.message ?? "";
}

/** @param {Host} host @returns {Item} */
function needsReboot({ name, online }) {
  return {
    tone: "warning",
    icon: "reboot",
    label: `${name} needs a reboot`,
    detail: "part of its system only takes effect at boot",
    action:
      may("operator") && online && button("Reboot…", () => run([name], { command: "reboot" })),
  };
}

/** @param {Host} host @returns {Item} */
function offline({ name, last_seen: seen }) {
  return {
    ...standingLook("offline"),
    label: `${name} is offline`,
    detail: seen ? `last seen ${ago(seen)}` : "it has not connected yet",
    action: linkButton("Open", href.host(name)),
  };
}
