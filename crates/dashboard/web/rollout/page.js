/** @import { Member, Rollout } from "../api/types.js" */
/** @import { Page } from "../lib/route.js" */
import { path, send } from "../api/client.js";
import { live } from "../api/live.js";
import { Resource } from "../api/resource.js";
import { may } from "../api/session.js";
import { h } from "../lib/dom.js";
import { brief, counted, number, shortCommit } from "../lib/format.js";
import { memo } from "../lib/redraw.js";
import { href } from "../lib/route.js";
import { since, ticking } from "../lib/time.js";
import { confirm } from "../ui/dialog.js";
import { icon } from "../ui/icon.js";
import * as ui from "../ui/parts.js";
import { memberLook } from "../ui/words.js";
import { legend, waves } from "./waves.js";

const MOST_EXCEPTIONS = 50;

/** @type {Page} */
export function rolloutPage(signal, id) {
  /** @type {Resource<Rollout>} */
  const resource = new Resource(signal, path`rollouts/${id}`, (delta) =>
    delta.rollouts?.some((rollout) => rollout.id === id),
  );
  const [picture, list] = [memo(waves), memo(exceptions)];

  return () => {
    const rollout = resource.value;
    if (!rollout) return ui.pendingPage(resource);
    const { soak_until: soak } = rollout;
    return h(
      "div.page",
      header(rollout),
      ui.callout(rollout.tone, [
        h("strong", { role: "status" }, brief(rollout.message)),
        rollout.state === "soaking" &&
          soak &&
          h("p", `The next wave is in ${ticking(-since(soak))}.`),
      ]),
      h(
        "div.columns",
        h(
          "div.stack",
          ui.card("Waves", picture(rollout), legend(rollout.counts)),
          list(rollout.members),
        ),
        h("div.stack", ui.card("Plan", plan(rollout))),
      ),
    );
  };
}

/** @param {Rollout} rollout */
function header(rollout) {
  const target = live.fleet?.target;
  return ui.pageHeader({
    parent: ["Rollouts", "#/rollouts"],
    title: `Rollout of ${shortCommit(rollout.commit)}`,
    status: ui.badge(rollout),
    meta: [
      target?.id === rollout.commit && target.subject,
      counted(rollout.members.length, "host"),
      [ui.when(rollout.created_at), ` by ${rollout.requested_by}`],
    ],
    actions: may("operator") && controls(rollout),
  });
}

/** @param {Rollout} rollout */
function controls({ id, actions }) {
  /** @param {string} action */
  const act = (action) => send("POST", path`rollouts/${id}/actions`, { action });
  const cancel = async () => {
    const effect =
      "Hosts that have the commit keep it. The others, offline ones too, will not get it.";
    if (await confirm("Cancel this rollout?", effect, "Cancel rollout")) await act("cancel");
  };
  const rollBack = async () => {
    const effect = "Each host that it switched goes back to the system that it ran before.";
    if (await confirm("Roll this rollout back?", effect, "Roll back")) await act("rollback");
  };
  return [
    actions.includes("rollback") && ui.button([icon("undo"), "Roll back…"], rollBack),
    actions.includes("cancel") && ui.button([icon("close"), "Cancel…"], cancel),
    actions.includes("pause") && ui.button([icon("pause"), "Pause"], () => act("pause")),
    actions.includes("resume") &&
      ui.button([icon("play"), "Resume"], () => act("resume"), { kind: "primary" }),
  ];
}

/** @param {Rollout} rollout */
function plan({ plan }) {
  return ui.facts([
    ["Canaries", number(plan.canaries)],
    ["Preferred", plan.canary_hosts.join(", ")],
    ["Wave size", plan.wave_size ? number(plan.wave_size) : "Four times the last"],
    ["Hosts at once", number(plan.max_parallel)],
    ["Soak", plan.soak_seconds > 0 ? ticking(plan.soak_seconds * 1000) : "None"],
    ["Tests", plan.test ? "After each switch" : "Not run"],
    ["Halts after", counted(plan.max_failures, "failure")],
  ]);
}

/** The hosts that did not simply pass, with the reason. @param {Member[]} members */
function exceptions(members) {
  const odd = ["failed", "held", "waiting"].flatMap((state) =>
    members.filter((member) => member.state === state),
  );
  const rows = odd
    .slice(0, MOST_EXCEPTIONS)
    .map(({ host, state, message, command, running_commit: runs }) => ({
      key: host,
      cells: [
        h("a.name", { href: command ? href.command(command) : href.host(host) }, host),
        ui.status(memberLook(state)),
        ui.hostCommit(runs),
        ui.prose(brief(message)),
      ],
    }));
  return (
    odd.length > 0 &&
    ui.card(
      "Failed, held and waiting",
      ui.table(["Host", "State", "Commit", "Why"], rows),
      odd.length > rows.length && h("span.soft", `${rows.length} of ${number(odd.length)}`),
    )
  );
}
