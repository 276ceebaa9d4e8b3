// One published commit: what failed, who has no manifest yet, and what it would change.

/** @import { FleetPlan, Publication } from "../api/types.js" */
/** @import { Page } from "../lib/route.js" */
import { path } from "../api/client.js";
import { live } from "../api/live.js";
import { Resource } from "../api/resource.js";
import { h } from "../lib/dom.js";
import { counted, listed, shortCommit } from "../lib/format.js";
import { memo } from "../lib/redraw.js";
import { approveButton } from "../rollout/following.js";
import * as ui from "../ui/parts.js";
import { publicationLook } from "../ui/words.js";
import { bringsManifests, planView, trackPlan } from "./plan.js";

/** Its argument is the commit, and then optionally a slash and the branch. @type {Page} */
export function publishedPage(signal, argument) {
  const [commit = "", ...rest] = argument.split("/");
  const branch = rest.join("/");
  const route = path`manifests/${commit}` + (branch && path`?branch=${branch}`);
  /** @type {Resource<Publication>} */
  const resource = new Resource(signal, route, bringsManifests);
  const plan = trackPlan(signal, commit, { branch });
  // The errors have a card of their own.
  const changes = memo((/** @type {FleetPlan} */ it) => planView({ ...it, broken: [] }));

  return () => {
    const publication = resource.value;
    if (!publication) return ui.pendingPage(resource);
    return h(
      "div.page.medium",
      header(publication),
      approvals(publication),
      missingNotice(publication),
      errorsCard(publication),
      ui.card(
        "Changes",
        plan.value ? changes(plan.value) : ui.pending(plan),
        h("span.soft", "Against what each host runs now"),
      ),
    );
  };
}

/** @param {Publication} publication */
function header(publication) {
  return ui.pageHeader({
    parent: ["Rollouts", "#/rollouts"],
    title: `Commit ${shortCommit(publication.commit)}`,
    status: ui.badge(publicationLook(publication)),
    meta: [
      publication.subject,
      ui.branch(publication.branch),
      counted(publication.systems, "system"),
      [ui.when(publication.published_at), ` by ${publication.published_by}`],
    ],
  });
}

/** @param {Publication} publication */
function approvals({ commit }) {
  const follows = live.fleet?.follows ?? [];
  return follows
    .filter((it) => it.commit === commit && it.waiting_for === "approval" && it.hosts > 0)
    .map((it) =>
      ui.callout("warning", h("strong", `${it.tag} waits for approval.`), approveButton(it)),
    );
}

/** @param {Publication} publication */
function missingNotice({ missing }) {
  const hint = "A further run of `nixfleet publish` at this commit adds to it.";
  return (
    missing.length > 0 &&
    ui.callout("warning", [
      h("strong", `No manifest names ${listed(missing)} yet.`),
      h("p", ui.prose(hint)),
    ])
  );
}

/** @param {Publication} publication */
function errorsCard({ errors }) {
  const rows = errors.map(({ attribute, hosts, message }) => ({
    key: attribute,
    cells: [listed(hosts) || "None enrolled", h("code", attribute), ui.prose(message)],
  }));
  return rows.length > 0 && ui.card("Errors", ui.table(["Hosts", "Attribute", "Error"], rows));
}
