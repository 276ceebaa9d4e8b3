// Freezing hosts, and thawing them.

/** @import { Choice, Freeze } from "../api/types.js" */
import { path, send } from "../api/client.js";
import { may } from "../api/session.js";
import { h } from "../lib/dom.js";
import { ask, formDialog } from "../ui/dialog.js";
import { field, readSeconds, spanField } from "../ui/form.js";
import { chosenFields, excludedFields, readChoice } from "../ui/host-choice.js";
import { button, until } from "../ui/parts.js";
import { toast } from "../ui/toast.js";

/** @param {Choice} initial */
export async function freeze(initial) {
  /** @type {Freeze | undefined} */
  const made = await formDialog({
    title: "Freeze hosts",
    label: "Freeze",
    fields: [
      h("p.soft", "A freeze stops every switch and reboot that is not forced, but no rollback."),
      field("Reason", "reason", {
        maxlength: 500,
        spellcheck: "true",
        autocomplete: "off",
        hint: "For whoever it gets in the way of.",
      }),
      spanField("Thaw after", "Empty: it lasts until someone thaws it."),
      h("div.field-grid.choice", chosenFields(initial), excludedFields()),
    ],
    submit: (value) =>
      send("POST", "freezes", {
        ...readChoice(value),
        reason: value("reason"),
        seconds: readSeconds(value),
      }),
  });
  if (made) toast({ tone: "neutral", title: `Froze ${made.scope}` });
}

/** @param {Freeze} frozen */
export function thawButton(frozen) {
  return may("operator") && button("Thaw…", () => thaw(frozen));
}

/** @param {Freeze} frozen */
async function thaw(frozen) {
  const effect = frozen.after_rollback
    ? "It follows its branch again, but not back to the system that was undone."
    : "Rollouts and following go on at once for each host that no other freeze covers.";
  const agreed = await ask(
    `Thaw ${frozen.scope}?`,
    [h("p.reason", h("strong", frozen.reason), h("span", terms(frozen))), h("p", effect)],
    [{ label: "Thaw", answer: true, kind: "primary" }],
  );
  if (agreed) await send("DELETE", path`freezes/${frozen.id}`);
}

/** Who froze it, and for how long. @param {Freeze} frozen */
export function terms({ by, until: end, after_rollback: afterRollback }) {
  const open = afterRollback ? "until it is thawed or updated" : "until it is thawed";
  return [`Frozen by ${by}, `, end ? until(end) : open];
}
