// What a system changes: packages, size, units, and whether it needs a reboot.

/** @import { PackageChange, SystemDiff, Tone } from "../api/types.js" */
import { h } from "../lib/dom.js";
import { bytes, number, sentence } from "../lib/format.js";
import { badge, facts, nothing } from "../ui/parts.js";

/** @param {SystemDiff} diff */
export function diffView(diff) {
  const { added, removed, changed, rebuilt, units } = diff;
  const growth = diff.size_after - diff.size_before;
  const rows = [
    changed.map((change) => row("changed", "busy", change)),
    added.map((change) => row("added", "good", change)),
    removed.map((change) => row("removed", "bad", change)),
  ].flat();
  /** @param {number} count @param {string} word */
  const tally = (count, word) => h("span", h("strong", number(count)), ` ${word}`);

  return h(
    "div.diff",
    h(
      "p.diff-summary",
      tally(changed.length, "changed"),
      tally(added.length, "added"),
      tally(removed.length, "removed"),
      tally(rebuilt, "rebuilt"),
      diff.omitted > 0 && tally(diff.omitted, "more, too many to list"),
      h(
        "span",
        h("strong", `${growth < 0 ? "−" : "+"}${bytes(Math.abs(growth))}`),
        ` to ${bytes(diff.size_after)}`,
      ),
      diff.reboot_needed && badge({ label: "Needs a reboot", tone: "warning", icon: "reboot" }),
    ),
    rows.length > 0
      ? h("ul.diff-packages", { tabindex: 0, "aria-label": "Packages" }, rows)
      : nothing("No package is added, removed or changes its version."),
    units &&
      facts(
        Object.entries(units).map(([verb, names]) => [
          `Units to ${verb}`,
          names.length > 0 && h("code", names.join(", ")),
        ]),
      ),
  );
}

/** @param {string} word @param {Tone} tone @param {PackageChange} change */
function row(word, tone, { name, before, after }) {
  const [from, to] = [before, after].map((versions) => versions.filter(Boolean).join(", "));
  return h(
    "li",
    { "data-tone": tone },
    h("span.diff-kind", sentence(word)),
    h("code", name),
    h("code.soft", from, from && to && " → ", to && h("strong", to)),
  );
}
