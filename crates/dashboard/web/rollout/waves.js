// A rollout as a picture: its waves from top to bottom, each filling in host by host.

/** @import { Member, Rollout } from "../api/types.js" */
/** @import { Counts } from "./counts.js" */
import { h } from "../lib/dom.js";
import { counted, nameMatcher, shortCommit } from "../lib/format.js";
import { memo } from "../lib/redraw.js";
import { href } from "../lib/route.js";
import { icon } from "../ui/icon.js";
import { button, card, nothing, statusIcon } from "../ui/parts.js";
import { memberLook, waveName } from "../ui/words.js";
import { countsOf, legend, memberBar, stateOf, tally } from "./counts.js";

/** States with nothing to look at. In a large wave they give way to the others. */
const QUIET = new Set(["passed", "pending", "withdrawn", "rolled_back"]);
const MOST_CHIPS = 48;
/** In a rollout of more waves than this, only those near the present one name their hosts. */
const MOST_OPEN_WAVES = 12;

/** Any host can be found: by its name, or by unfolding its wave. */
export function wavesCard() {
  let search = "";
  /** It is replaced, never changed. @type {Set<number>} */
  let unfolded = new Set();
  /** @param {number} wave */
  const toggle = (wave) => {
    unfolded = new Set(unfolded);
    if (!unfolded.delete(wave)) unfolded.add(wave);
  };
  const picture = memo(waves);

  /** @param {Rollout} rollout */
  return (rollout) => {
    const box = h("input", {
      type: "search",
      placeholder: "Find a host",
      "aria-label": "Find a host",
      spellcheck: "false",
      value: search,
      oninput: (event) => (search = event.target.value),
    });
    return card(
      "Waves",
      [
        rollout.members.length > MOST_OPEN_WAVES && h("label.search.finder", icon("search"), box),
        picture(rollout, search.trim(), unfolded, toggle),
      ],
      legend(countsOf(rollout)),
    );
  };
}

/** @param {Rollout} rollout @param {string} search @param {Set<number>} unfolded
 * @param {(wave: number) => void} toggle */
function waves({ members, wave: present, actions }, search, unfolded, toggle) {
  const all = [...Map.groupBy(members, (member) => member.wave)].sort(([a], [b]) => a - b);
  const underWay = actions.includes("cancel");
  const matches = nameMatcher(search);

  const items = all.flatMap(([index, hosts]) => {
    const found = hosts.filter((member) => matches(member.host));
    if (found.length === 0) return [];
    const counts = tally(hosts);
    const isNear = all.length <= MOST_OPEN_WAVES || Math.abs(index - present) <= 1;
    const few = isNear || search ? foremost(found) : [];
    const isUnfolded = unfolded.has(index);
    const shown = isUnfolded ? found : few;
    return h(
      "li",
      { key: index, "aria-current": underWay && index === present ? "step" : undefined },
      h("span.wave-mark", statusIcon(waveLook(counts))),
      h("div.wave-name", h("h3", waveName(index)), h("span.soft", counted(hosts.length, "host"))),
      h(
        "div.wave-body",
        memberBar(counts),
        few.length < found.length &&
          h(
            "div.wave-summary",
            legend(counts),
            button(
              isUnfolded ? "Show fewer" : `Show all ${counted(found.length, "host")}`,
              () => toggle(index),
              { kind: "quiet", "aria-expanded": isUnfolded },
            ),
          ),
        shown.length > 0 && h("ul.chips", shown.map(chip)),
      ),
    );
  });
  return items.length > 0 ? h("ol.waves", items) : nothing("No host of this rollout matches.");
}

/** A wave looks like its most pressing host. @param {Counts} counts */
function waveLook(counts) {
  const pressing = ["switching", "testing", "rolling_back", "failed", "held", "rolled_back"];
  const state = [...pressing, "pending", "frozen", "passed", "waiting"].find((it) => counts[it]);
  return memberLook(state ?? "withdrawn");
}

/** As many as fit, those worth a look first. @param {Member[]} members */
function foremost(members) {
  if (members.length <= MOST_CHIPS) return members;
  const rank = (/** @type {Member} */ it) => (it.failure ? 0 : QUIET.has(it.state) ? 2 : 1);
  return members.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_CHIPS);
}

/** A host that failed says so, whatever has become of it since. @param {Member} member */
export function lookOf(member) {
  const look = memberLook(stateOf(member));
  if (member.failure && member.state !== "failed") {
    const label = `Failed, then ${look.label.toLowerCase()}`;
    return { ...look, label, tone: /** @type {const} */ ("bad") };
  }
  return member.unchanged && member.state === "passed" ? memberLook("unchanged") : look;
}

/** The command that explains it best, or else its host. @param {Member} member */
export function linkOf({ host, command, failure }) {
  const id = failure ? failure.command : command;
  return id ? href.command(id) : href.host(host);
}

/** @param {Member} member */
function chip(member) {
  const { host, message, running_commit: runs } = member;
  const look = lookOf(member);
  const link = {
    href: linkOf(member),
    title: `${look.label}${runs ? `, on ${shortCommit(runs)}` : ""}: ${message}`,
    "data-tone": look.tone,
  };
  return h(
    "li",
    { key: host },
    h("a.chip", link, statusIcon(look), h("span", host), h("span.unseen", `: ${look.label}`)),
  );
}
