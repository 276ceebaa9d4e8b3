// The fields that choose hosts by name, glob and tag.

/** @import { Choice } from "../api/types.js" */
/** @import { Fields } from "./form.js" */
import { words } from "../lib/format.js";
import { choice, field } from "./form.js";

/** @param {Choice} initial */
export function chosenFields({ hosts = [], tags = [] }) {
  return [
    list("Hosts", "hosts", hosts, "Names or globs; * is the whole fleet."),
    list("Tags", "tags", tags, "With hosts too, both must match."),
    choice("A host needs", "match", [
      ["any", "Any of the tags"],
      ["all", "All of the tags"],
    ]),
  ];
}

export function excludedFields() {
  return [list("Leave out hosts", "exclude", []), list("Leave out tags", "exclude_tags", [])];
}

/** @param {string} label @param {string} name @param {string[]} initial @param {string} [hint] */
function list(label, name, initial, hint) {
  const optional = { required: false, autocomplete: "off" };
  return field(label, name, { ...optional, initial: initial.join(" "), hint });
}

/** @param {Fields} value */
export function readChoice(value) {
  const [tags, needsAll] = [words(value("tags")), value("match") === "all"];
  return {
    hosts: words(value("hosts")),
    tags: needsAll ? [] : tags,
    all_tags: needsAll ? tags : [],
    exclude: words(value("exclude")),
    exclude_tags: words(value("exclude_tags")),
  };
}
