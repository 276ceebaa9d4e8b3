/** @import { Token } from "../api/types.js" */
import { path, send } from "../api/client.js";
import { Resource } from "../api/resource.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { since } from "../lib/time.js";
import { snippet } from "../ui/copy.js";
import { confirm, formDialog, tell } from "../ui/dialog.js";
import { choice, field } from "../ui/form.js";
import { button, card, nothing, pending, status, table, when } from "../ui/parts.js";
import { roleChoice } from "./users.js";

const DAY_SECONDS = 86_400;

/** @param {AbortSignal} signal */
export function tokensSection(signal) {
  /** @type {Resource<Token[]>} */
  const tokens = new Resource(signal, "tokens");

  async function create() {
    const issued = await askForToken();
    if (!issued) return;
    void tokens.reload();
    await tell("Your new token", [
      h(
        "p",
        "It is shown only this once. The CLI reads it from ",
        h("code", "NIXFLEET_TOKEN"),
        ".",
      ),
      snippet(issued.token, "Copy the token"),
    ]);
  }

  /** @param {string} name */
  async function revoke(name) {
    if (!(await confirm(`Revoke ${name}?`, "Whatever uses it is cut off now.", "Revoke"))) return;
    await send("DELETE", path`tokens/${name}`);
    await tokens.reload();
  }

  /** @param {Token} token */
  const row = ({ name, role, created_at: created, expires_at: expires }) => ({
    key: name,
    cells: [
      h("strong", name),
      sentence(role),
      when(created),
      expires ? expiry(expires) : "Never",
      h(
        "div.actions",
        button("Revoke…", () => revoke(name)),
      ),
    ],
  });

  /** @param {Token[]} all */
  const list = (all) =>
    all.length > 0
      ? table(["Name", "Role", "Created", "Expires", ""], all.map(row))
      : nothing("No token yet. The CLI and scripts log in with one.");

  return () =>
    card(
      "API tokens",
      tokens.value ? list(tokens.value) : pending(tokens),
      button("Create a token…", create, { kind: "primary" }),
    );
}

/** @param {string} moment */
function expiry(moment) {
  return since(moment) > 0 ? status({ label: "Expired", tone: "warning" }) : when(moment);
}

/** @returns {Promise<{ token: string } | undefined>} */
function askForToken() {
  /** @type {[string, string][]} */
  const lifetimes = [7, 30, 90, 365].map((days) => [String(days), `In ${days} days`]);
  return formDialog({
    title: "Create an API token",
    fields: [
      field("Name", "name", { autocomplete: "off" }),
      roleChoice("operator"),
      choice("Expires", "days", [...lifetimes, ["0", "Never"]], "90"),
    ],
    label: "Create",
    submit: (value) =>
      send("POST", "tokens", {
        name: value("name").trim(),
        role: value("role"),
        expires_in_seconds: Number(value("days")) * DAY_SECONDS || null,
      }),
  });
}
