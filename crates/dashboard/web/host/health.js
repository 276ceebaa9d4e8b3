// What the health compartment sums up: each check, and each unit that has newly failed.

/** @import { HostDetail } from "../api/types.js" */
import { h } from "../lib/dom.js";
import { card, statusIcon, when } from "../ui/parts.js";
import { checkLook } from "../ui/words.js";

/** @param {HostDetail} host */
export function healthCard({ health_report: report, online }) {
  if (!report) return null;
  const checks = report.checks.toSorted(
    (a, b) => Number(b.state === "failing") - Number(a.state === "failing"),
  );
  const items = [...report.failed_units.map(unit), ...checks.map(check)];
  const age = !online && h("span.soft", "as last reported");
  return items.length > 0 && card("Health checks", h("ul.results", items), age);
}

/** @param {string} name */
function unit(name) {
  return h(
    "li",
    { key: `unit ${name}` },
    statusIcon(checkLook("failing")),
    h("strong", name),
    h("span.soft", "Failed unit"),
  );
}

/** @param {NonNullable<HostDetail["health_report"]>["checks"][number]} report */
function check({ name, state, message, since }) {
  const look = checkLook(state);
  return h(
    "li",
    { key: `check ${name}` },
    statusIcon(look),
    h("strong", name),
    h("span.soft", `${look.label} · `, when(since)),
    message && h("p", message),
  );
}
