// The agent's three layers of identity, beside what the running system expects.

/** @import { HostDetail } from "../api/types.js" */
import { h } from "../lib/dom.js";
import { card, status, table } from "../ui/parts.js";

/** @param {HostDetail} host */
export function identityCard({ identity, expected_agent: expected }) {
  const rows = [
    layer("Source commit", identity.source_commit, expected?.source_commit),
    layer("Store path", identity.store_path, expected?.store_path),
    {
      key: "hash",
      cells: [
        "SHA-256",
        value(identity.binary_hash),
        h("span.soft", "Compared before and after each switch"),
        null,
      ],
    },
  ];
  return card(
    "Agent identity",
    h("div.identity", table(["Layer", "Running", "Expected", "Match"], rows)),
    h("span.soft", identity.version && `version ${identity.version}`),
  );
}

/** @param {string} name @param {string | null} running @param {string | null | undefined} expected */
function layer(name, running, expected) {
  const match =
    !known(running) || !known(expected)
      ? status({ label: "No evidence", tone: "neutral" })
      : running === expected
        ? status({ label: "Same", tone: "good" })
        : status({ label: "Differs", tone: "warning" });
  return { key: name, cells: [name, value(running), value(expected), match] };
}

/** @param {string | null | undefined} text */
function value(text) {
  return known(text) ? h("code", text) : h("span.soft", "Unknown");
}

/** @param {string | null | undefined} text */
function known(text) {
  return Boolean(text) && text !== "unknown";
}
