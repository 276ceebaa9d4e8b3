/** @import { Rollout } from "../api/types.js" */
import { send } from "../api/client.js";
import { live } from "../api/live.js";
import { h } from "../lib/dom.js";
import { counted, listed } from "../lib/format.js";
import { go, href } from "../lib/route.js";
import { formDialog } from "../ui/dialog.js";
import { checkbox, field } from "../ui/form.js";
import { commit } from "../ui/parts.js";

/** Asks for a plan, starts the rollout and opens its page. @param {string[]} hosts */
export async function startRollout(hosts) {
  // The commit that was shown is the one rolled out, even if the branch moves meanwhile.
  const target = live.fleet?.target;
  /** @param {string} label @param {string} name @param {string} initial @param {number} min @param {string} hint */
  const figure = (label, name, initial, min, hint) =>
    field(label, name, { type: "number", initial, min, hint, required: initial !== "" });

  /** @type {Rollout | undefined} */
  const rollout = await formDialog({
    title: `Roll out to ${counted(hosts.length, "host")}`,
    label: "Start rollout",
    fields: [
      h("p.reason", target && h("strong", commit(target.id), " ", target.subject), listed(hosts)),
      !target && field("Commit", "commit", { hint: "Its whole id. The fleet has no target." }),
      h(
        "div.field-grid",
        figure("Canaries", "canaries", "1", 0, "Hosts that go first."),
        field("Prefer as canaries", "canary_hosts", { required: false, hint: "Names or globs." }),
        figure("Wave size", "wave_size", "", 1, "Empty: four times the last wave."),
        figure("Hosts at once", "max_parallel", "10", 1, "The most that switch together."),
        figure("Soak minutes", "soak", "0", 0, "The wait after each wave."),
        figure("Halt after failures", "max_failures", "1", 1, "A failed canary always halts."),
      ),
      checkbox("Run each host's tests after its switch", "test"),
    ],
    submit: (value) =>
      send("POST", "rollouts", {
        hosts,
        commit: target?.id ?? value("commit").trim(),
        canaries: Number(value("canaries")),
        canary_hosts: value("canary_hosts")
          .split(/[\s,]+/)
          .filter(Boolean),
        wave_size: Number(value("wave_size")) || null,
        max_parallel: Number(value("max_parallel")),
        soak_seconds: Number(value("soak")) * 60,
        max_failures: Number(value("max_failures")),
        test: value("test") !== "",
      }),
  });
  if (rollout) go(href.rollout(rollout.id));
}
