// The history of commands across the fleet.

/** @import { Command, CommandSummary } from "../api/types.js" */
/** @import { History } from "../api/resource.js" */
/** @import { Page } from "../lib/route.js" */
import { history } from "../api/resource.js";
import { h } from "../lib/dom.js";
import { brief } from "../lib/format.js";
import { href } from "../lib/route.js";
import { duration, since, ticking } from "../lib/time.js";
import { commit, paged, pageHeader, status, table, when } from "../ui/parts.js";
import { named } from "../ui/words.js";

/** @type {Page} */
export function commandsPage(signal) {
  /** @type {History<Command>} */
  const commands = history(signal, "commands", (delta) => delta.commands);
  return () =>
    h(
      "div.page",
      pageHeader({ title: "Activity", meta: ["Every command, newest first"] }),
      h(
        "div.card",
        paged(commands, "No command has been run yet.", (items) =>
          table(["Command", "Host", "State", "Outcome", "Commit", "By", "When"], items.map(row)),
        ),
      ),
    );
}

/** @param {Command} command */
function row(command) {
  return {
    key: command.id,
    cells: [
      h("a.name", { href: href.command(command.id) }, named(command.command)),
      h("a", { href: href.host(command.host) }, command.host),
      status(command),
      h("span.summary", { title: command.message }, brief(command.message)),
      command.commit && commit(command.commit),
      command.requested_by,
      when(command.created_at),
    ],
  };
}

/** How long it took, or has taken so far. @param {CommandSummary} command */
export function took({ created_at: created, finished_at: finished }) {
  return finished ? duration(Date.parse(finished) - Date.parse(created)) : ticking(since(created));
}
