/** @import { Role, User } from "../api/types.js" */
import { path, send } from "../api/client.js";
import { Resource } from "../api/resource.js";
import { session } from "../api/session.js";
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { confirm, formDialog } from "../ui/dialog.js";
import { checkbox, choice, field, newPassword } from "../ui/form.js";
import { button, card, pending, status, table, when } from "../ui/parts.js";

/** @param {Role} initial */
export function roleChoice(initial) {
  /** @type {[Role, string][]} */
  const roles = [
    ["viewer", "Viewer: sees the fleet"],
    ["operator", "Operator: also runs commands and rollouts"],
    ["admin", "Admin: also manages access"],
  ];
  return choice("Role", "role", roles, initial);
}

/** @param {AbortSignal} signal */
export function usersSection(signal) {
  /** @type {Resource<User[]>} */
  const users = new Resource(signal, "users");
  /** @param {Promise<unknown>} change */
  const thenReload = (change) => change.then(() => users.reload());

  /** @param {User} user */
  const row = (user) => ({
    key: user.name,
    cells: [
      [h("strong", user.name), user.name === session.user?.name && h("span.soft", " (you)")],
      sentence(user.role),
      status(user.totp ? { label: "On", tone: "good" } : { label: "Off", tone: "neutral" }),
      when(user.created_at),
      h(
        "div.actions",
        button("Edit…", () => thenReload(edit(user))),
        button("Remove…", () => thenReload(remove(user))),
      ),
    ],
  });

  return () =>
    card(
      "Users",
      users.value
        ? table(["Name", "Role", "Two-factor", "Created", ""], users.value.map(row))
        : pending(users),
      button("Add a user…", () => thenReload(add()), { kind: "primary" }),
    );
}

function add() {
  return formDialog({
    title: "Add a user",
    fields: [
      field("Name", "name", { autocomplete: "off" }),
      roleChoice("viewer"),
      newPassword("Password", "password"),
    ],
    label: "Add",
    submit: (value) =>
      send("POST", "users", {
        name: value("name").trim(),
        role: value("role"),
        password: value("password"),
      }),
  });
}

/** @param {User} user */
function edit({ name, role, totp }) {
  return formDialog({
    title: `Edit ${name}`,
    fields: [
      roleChoice(role),
      newPassword("New password", "password", {
        required: false,
        hint: "Empty keeps the old one.",
      }),
      totp && checkbox("Turn off two-factor login", "disable_totp"),
      h("p.soft", `Saving logs ${name} out everywhere.`),
    ],
    label: "Save",
    submit: (value) =>
      send("PATCH", path`users/${name}`, {
        role: value("role"),
        password: value("password") || null,
        disable_totp: value("disable_totp") !== "",
      }),
  });
}

/** @param {User} user */
async function remove({ name }) {
  const effect = "The account is logged out at once. The audit log keeps what it did.";
  if (await confirm(`Remove ${name}?`, effect, "Remove")) await send("DELETE", path`users/${name}`);
}
