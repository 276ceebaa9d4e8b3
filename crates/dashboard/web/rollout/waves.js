// A rollout as a picture: its waves from top to bottom, each filling in host by host.

/** @import { Member, Rollout } from "../api/types.js" */
import { h } from "../lib/dom.js";
import { counted, number, shortCommit } from "../lib/format.js";
import { href } from "../lib/route.js";
import { shareBar, status, statusIcon } from "../ui/parts.js";
import { memberLook } from "../ui/words.js";

/** The order in which a bar fills. */
const STATES = [
  ...["passed", "rolled_back", "failed", "held", "rolling_back", "testing", "switching"],
  ...["waiting", "withdrawn", "pending"],
];
/** States with nothing to look at. In a large wave they give way to the others. */
const QUIET = new Set(["passed", "pending", "withdrawn", "rolled_back"]);
const MOST_CHIPS = 48;
/** In a rollout of more waves than this, only those near the present one name their hosts. */
const MOST_OPEN_WAVES = 12;

/** @param {Rollout} rollout */
export function waves({ members, wave: present, actions }) {
  const all = [...Map.groupBy(members, (member) => member.wave)].sort(([a], [b]) => a - b);
  const underWay = actions.includes("cancel");
  return h(
    "ol.waves",
    all.map(([index, hosts]) => {
      const counts = tally(hosts);
      const open = all.length <= MOST_OPEN_WAVES || Math.abs(index - present) <= 1;
      return h(
        "li",
        { key: index, "aria-current": underWay && index === present ? "step" : undefined },
        h("span.wave-mark", statusIcon(waveLook(counts))),
        h(
          "div.wave-name",
          h("h3", index === 0 ? "Canaries" : `Wave ${index}`),
          h("span.soft", counted(hosts.length, "host")),
        ),
        h(
          "div.wave-body",
          memberBar(counts),
          open && chips(hosts),
          (!open || hosts.length > MOST_CHIPS) && legend(counts),
        ),
      );
    }),
  );
}

/** @param {Member[]} members */
function tally(members) {
  /** @type {Record<string, number>} */
  const counts = {};
  for (const { state } of members) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

/** A wave looks like its most pressing host. @param {Record<string, number>} counts */
function waveLook(counts) {
  const pressing = ["switching", "testing", "rolling_back", "failed", "held", "rolled_back"];
  const state = [...pressing, "pending", "passed", "waiting"].find((it) => counts[it]);
  return memberLook(state ?? "withdrawn");
}

/** @param {Record<string, number>} counts */
export function memberBar(counts) {
  return shareBar(STATES.map((it) => ({ tone: memberLook(it).tone, count: counts[it] ?? 0 })));
}

/** @param {Record<string, number>} counts */
export function legend(counts) {
  const item = (/** @type {string} */ state) => {
    const look = memberLook(state);
    return status({ ...look, label: `${number(counts[state] ?? 0)} ${look.label.toLowerCase()}` });
  };
  return h("p.legend", STATES.filter((state) => counts[state]).map(item));
}

/** @param {Member[]} members */
function chips(members) {
  const shown =
    members.length <= MOST_CHIPS
      ? members
      : members.filter((member) => !QUIET.has(member.state)).slice(0, MOST_CHIPS);
  return shown.length > 0 && h("ul.chips", shown.map(chip));
}

/** @param {Member} member */
function chip({ host, state, message, command, running_commit: runs }) {
  const look = memberLook(state);
  const link = {
    href: command ? href.command(command) : href.host(host),
    title: `${look.label}${runs ? `, on ${shortCommit(runs)}` : ""}: ${message}`,
    "data-tone": look.tone,
  };
  return h(
    "li",
    { key: host },
    h("a.chip", link, statusIcon(look), h("span", host), h("span.unseen", `: ${look.label}`)),
  );
}
