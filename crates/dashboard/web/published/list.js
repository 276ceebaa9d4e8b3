// The commits that have been published, newest first.

/** @import { Publication } from "../api/types.js" */
import { Resource } from "../api/resource.js";
import { h } from "../lib/dom.js";
import { counted, listed, shortCommit } from "../lib/format.js";
import { href } from "../lib/route.js";
import * as ui from "../ui/parts.js";
import { publicationLook } from "../ui/words.js";
import { bringsManifests } from "./plan.js";

const MOST_AT_FIRST = 5;

/** A fleet that publishes nothing has no such card. @param {AbortSignal} signal */
export function publishedCard(signal) {
  /** @type {Resource<Publication[]>} */
  const resource = new Resource(signal, "manifests", bringsManifests);
  let showsAll = false;
  return () => {
    const all = resource.value ?? [];
    const shown = showsAll ? all : all.slice(0, MOST_AT_FIRST);
    const more = ui.button(`Show all ${counted(all.length, "commit")}`, () => (showsAll = true));
    return (
      all.length > 0 &&
      ui.card("Published commits", [
        h("div.publications", ui.table(["Commit", "State", "Systems", "When"], shown.map(row))),
        shown.length < all.length && h("footer.more", more),
      ])
    );
  };
}

/** @param {Publication} publication */
function row(publication) {
  const { commit, branch, subject, systems, errors, missing } = publication;
  const failed = errors.flatMap((it) => (it.hosts.length > 0 ? it.hosts : [it.attribute]));
  return {
    key: `${commit} ${branch}`,
    cells: [
      [
        h("a.name", { href: href.published(commit, branch) }, subject || shortCommit(commit)),
        h("p.soft", ui.commit(commit), " ", ui.branch(branch)),
      ],
      ui.status(publicationLook(publication)),
      [
        counted(systems, "system"),
        failed.length > 0 && h("p.summary", `Failed: ${listed(failed)}`),
        missing.length > 0 && h("p.summary", `No manifest yet: ${listed(missing)}`),
      ],
      [ui.when(publication.published_at), h("p.soft", `by ${publication.published_by}`)],
    ],
  };
}
