/** @import { Host } from "../api/types.js" */
/** @import { Page } from "../lib/route.js" */
import { allHosts, live } from "../api/live.js";
import { h } from "../lib/dom.js";
import { memo } from "../lib/redraw.js";
import { currentRoute } from "../lib/route.js";
import { button, nothing, pending } from "../ui/parts.js";
import { addHostGuide } from "./add-host.js";
import { attention } from "./attention.js";
import { census } from "./census.js";
import { hostList } from "./list.js";
import { overview } from "./overview.js";
import { applyQuery, parseQuery } from "./query.js";
import { clearFilters, toolbar } from "./toolbar.js";

/** @type {Page} */
export function fleetPage(signal, _argument, main) {
  /** @type {Set<string>} */
  const selection = new Set();
  const list = hostList(signal, main, selection);
  const guide = addHostGuide("Add your first host");
  const [parse, filter] = [memo(parseQuery), memo(applyQuery)];
  const count = memo((/** @type {Host[]} */ hosts) => {
    for (const name of selection) if (!live.hosts.has(name)) selection.delete(name);
    return census(hosts);
  });

  return () => {
    const { fleet } = live;
    if (!fleet) return pending({});
    const hosts = allHosts();
    if (hosts.length === 0) return guide();
    const query = parse(currentRoute().query);
    const [counts, shown] = [count(hosts), filter(hosts, query)];
    return h(
      "div.page.fleet",
      h("h1.unseen", "Fleet"),
      h("div.glance", overview(fleet, counts, query.show), attention(fleet, counts)),
      h(
        "div.card.listing",
        toolbar(query, counts, shown.length, selection),
        list(shown, query.sort),
        shown.length === 0 && nothing(["No host matches.", button("Show all", clearFilters)]),
      ),
    );
  };
}
