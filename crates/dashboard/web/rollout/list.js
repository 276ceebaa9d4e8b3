/** @import { History } from "../api/resource.js" */
/** @import { RolloutSummary } from "../api/types.js" */
/** @import { Page } from "../lib/route.js" */
import { history } from "../api/resource.js";
import { h } from "../lib/dom.js";
import { number, shortCommit } from "../lib/format.js";
import { href } from "../lib/route.js";
import { paged, pageHeader, status, table, when } from "../ui/parts.js";
import { memberBar } from "./waves.js";

/** @type {Page} */
export function rolloutsPage(signal) {
  /** @type {History<RolloutSummary>} */
  const rollouts = history(signal, "rollouts", (delta) => delta.rollouts);
  return () =>
    h(
      "div.page",
      pageHeader({ title: "Rollouts", meta: ["One commit to many hosts: canaries, then waves"] }),
      h(
        "div.card",
        paged(rollouts, "No rollout yet. Select hosts in the fleet to start one.", (items) =>
          table(["Rollout", "State", "Hosts", "Outcome", "By", "When"], items.map(row)),
        ),
      ),
    );
}

/** @param {RolloutSummary} rollout */
function row(rollout) {
  const { id, counts } = rollout;
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  return {
    key: id,
    cells: [
      h("a.name", { href: href.rollout(id) }, `Rollout of ${shortCommit(rollout.commit)}`),
      status(rollout),
      h(
        "div.passed",
        memberBar(counts),
        `${number(counts.passed ?? 0)} of ${number(total)} passed`,
      ),
      h("span.summary", { title: rollout.message }, rollout.message),
      rollout.requested_by,
      when(rollout.created_at),
    ],
  };
}
