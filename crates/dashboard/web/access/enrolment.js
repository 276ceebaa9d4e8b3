/** @import { NameConflict } from "../api/types.js" */
import { live } from "../api/live.js";
import { issueTokenAhead, reEnrol } from "../host/credentials.js";
import { h } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { button, card, nothing, table, when } from "../ui/parts.js";

export function enrolmentSection() {
  return () => {
    const conflicts = live.fleet?.conflicts ?? [];
    return [
      card(
        "Name conflicts",
        conflicts.length > 0
          ? table(["Name", "Claimed from", "Since", ""], conflicts.map(row))
          : nothing("No machine has been refused for claiming another's name."),
      ),
      card(
        "Host tokens",
        h(
          "p.padded.soft",
          "A host can have its own token before it first connects, which suits a machine that ",
          "wipes its state at boot. To revoke, re-enrol or remove a host, use Manage on its page.",
        ),
        button("Issue a host token…", issueTokenAhead, { kind: "primary" }),
      ),
    ];
  };
}

/** @param {NameConflict} conflict */
function row({ name, address, first_seen: first }) {
  return {
    key: `${name} ${address}`,
    cells: [
      h("a.name", { href: href.host(name) }, name),
      h("code", address),
      when(first),
      h(
        "div.actions",
        button("Re-enrol…", () => reEnrol(name)),
      ),
    ],
  };
}
