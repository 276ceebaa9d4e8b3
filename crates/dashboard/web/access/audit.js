/** @import { History } from "../api/resource.js" */
/** @import { AuditEntry } from "../api/types.js" */
import { history } from "../api/resource.js";
import { h } from "../lib/dom.js";
import { dateTime } from "../lib/time.js";
import { card, paged, table } from "../ui/parts.js";

/** Logins and the like are not on the live feed. */
const REFRESH_MS = 5000;

/** @param {AbortSignal} signal */
export function auditSection(signal) {
  /** @type {History<AuditEntry>} */
  const entries = history(signal, "audit");
  const timer = setInterval(() => entries.reload(), REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return () =>
    card(
      "Audit log",
      paged(entries, "Nothing has been recorded.", (items) =>
        table(["When", "Who", "Did", "To", "From"], items.map(row)),
      ),
    );
}

/** @param {AuditEntry} entry @param {number} index */
function row({ timestamp, actor, action, subject, address }, index) {
  return {
    key: index,
    cells: [
      h("time", { datetime: timestamp }, dateTime(timestamp)),
      h("strong", actor),
      h("code", action),
      subject,
      address && h("span.soft", address),
    ],
  };
}
