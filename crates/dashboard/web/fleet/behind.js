// Which hosts a person has to bring up to date.

/** @import { Fleet, Host } from "../api/types.js" */
import { lacksSystem } from "../published/host.js";
import { gatesOf } from "../rollout/following.js";

/**
 * The hosts that lack their branch's tip and are not about to get it, for each branch on which that
 * is worth a word. Failing, frozen and offline hosts are among them: left out of a fix, they would
 * keep the commit that it mends, or get that when they return. Nobody can update a host for which
 * the tip has yet to be published.
 * @param {Fleet} fleet @param {Host[]} hosts
 */
export function leftBehind(fleet, hosts) {
  const tips = new Map(fleet.branches.map((it) => [it.name, it.target?.id]));
  const tipFor = (/** @type {Host} */ host) => tips.get(host.branch ?? "");
  /** @param {Host} host */
  const isLeft = (host) => {
    const tip = tipFor(host);
    const lacksIt = host.standing === "behind" || (tip && host.running_commit !== tip);
    if (!lacksIt || host.standing === "current" || host.trial || isOnItsWay(host, tip))
      return false;
    return gatesOf(fleet, host).length === 0 && !lacksSystem(host);
  };
  /** @param {Host} host */
  const isWorthAWord = ({ standing, frozen, waiting, wanted }) =>
    (standing === "behind" && !frozen) || (waiting?.for === "offline" && wanted?.rollout);
  return [...Map.groupBy(hosts.filter(isLeft), (host) => host.branch).values()].filter((group) =>
    group.some(isWorthAWord),
  );
}

/** @param {Host} host @param {string | undefined} tip */
function isOnItsWay({ wanted, waiting }, tip) {
  if (!wanted || !waiting || wanted.reason === "branch" || waiting.for === "person") return false;
  return tip === undefined || wanted.commit === tip;
}
