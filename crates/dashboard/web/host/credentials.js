// An admin's say over which machine may speak for a host.

/** @import { Menu } from "../ui/menu.js" */
import { path, send } from "../api/client.js";
import { h } from "../lib/dom.js";
import { go, href } from "../lib/route.js";
import { snippet } from "../ui/copy.js";
import { confirm, formDialog, tell } from "../ui/dialog.js";
import { field } from "../ui/form.js";
import { toast } from "../ui/toast.js";

/** A host's credential is not on the live feed, so the caller is told when to look again.
 * @param {string} name @param {() => unknown} changed @returns {Menu} */
export function credentialMenu(name, changed) {
  return [
    [
      { label: "Issue a token…", run: () => issueToken(name).then(changed) },
      { label: "Re-enrol…", run: () => reEnrol(name).then(changed) },
      { label: "Revoke…", run: () => revoke(name).then(changed), danger: true },
      { label: "Remove…", run: () => remove(name), danger: true },
    ],
  ];
}

export async function issueTokenAhead() {
  const issued = await formDialog({
    title: "Issue a host token",
    fields: field("Host name", "name", { hint: "As in the agent's configuration." }),
    label: "Issue",
    submit: (value) => issue(value("name").trim()),
  });
  if (issued) await showToken(issued);
}

/** @param {string} name */
async function issueToken(name) {
  const effect =
    "It replaces the host's present credential, so the host must be given the new one.";
  if (await confirm(`Issue ${name} a token?`, effect, "Issue")) await showToken(await issue(name));
}

/** @param {string} name */
async function issue(name) {
  /** @type {{ token: string }} */
  const { token } = await send("POST", path`hosts/${name}/token`);
  return { name, token };
}

/** @param {{ name: string, token: string }} issued */
function showToken({ name, token }) {
  return tell(`Token for ${name}`, [
    h("p", "Put it in the agent's token file. It is shown only this once."),
    snippet(token, "Copy the token"),
  ]);
}

/** @param {string} name */
export async function reEnrol(name) {
  const effect =
    "Its credential stops working, and the next machine with the enrolment token takes the name.";
  if (!(await confirm(`Re-enrol ${name}?`, effect, "Re-enrol"))) return;
  await send("POST", path`hosts/${name}/re-enrol`);
  toast({ tone: "good", title: `The name ${name} is free to enrol again` });
}

/** @param {string} name */
async function revoke(name) {
  const effect = "It is disconnected now, and stays shut out until it is re-enrolled.";
  if (!(await confirm(`Revoke ${name}?`, effect, "Revoke"))) return;
  await send("POST", path`hosts/${name}/revoke`);
  toast({ tone: "good", title: `${name} is revoked` });
}

/** @param {string} name */
async function remove(name) {
  const effect =
    "Its history is kept. An agent that still runs with the enrolment token can enrol again.";
  if (!(await confirm(`Remove ${name}?`, effect, "Remove"))) return;
  await send("DELETE", path`hosts/${name}`);
  toast({ tone: "good", title: `${name} is removed` });
  go(href.fleet());
}
