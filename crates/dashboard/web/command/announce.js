// Toasts for verdicts and restarts, whoever asked for the command.

/** @import { CommandSummary, RolloutSummary } from "../api/types.js" */
import { listen } from "../api/live.js";
import { counted, listed, shortCommit } from "../lib/format.js";
import { href } from "../lib/route.js";
import { toast } from "../ui/toast.js";
import { awaitsDecision, named } from "../ui/words.js";

/** More news of one kind than this at once becomes one toast. */
const MOST_APART = 2;
const NOTABLE_ROLLOUT_STATES = new Set(["completed", "halted", "rolled_back"]);

/** @typedef {CommandSummary & { host: string, rollout?: string | null }} News */

/** @param {AbortSignal} signal */
export function announce(signal) {
  /** Each host's latest command as last seen. @type {Map<string, News>} */
  const known = new Map();
  /** @type {Map<string, string>} */
  const rolloutStates = new Map();

  /** @param {News} command */
  const isNews = (command) => {
    // A refusal is shown to the one who asked, and is not the host's latest command.
    if (command.state === "blocked") return false;
    const before = known.get(command.host);
    const same = before?.id === command.id ? before : undefined;
    const rollout = command.rollout ?? same?.rollout;
    known.set(command.host, { ...command, rollout });
    const notable =
      command.final || command.state === "awaiting_reconnect" || awaitsDecision(command);
    return notable && !rollout && same?.state !== command.state;
  };

  listen(signal, {
    snapshot: ({ hosts, rollouts }) => {
      // What ended while the feed was lost is still news. What ended before the page opened is not.
      const missed = hosts.flatMap(({ name, command }) => {
        if (!command) return [];
        const wasActive = known.get(name)?.final === false;
        const news = { ...command, host: name };
        return isNews(news) && wasActive ? [news] : [];
      });
      announceCommands(missed);
      for (const { id, state } of rollouts) rolloutStates.set(id, state);
    },
    delta: ({ commands = [], rollouts = [] }) => {
      announceCommands(commands.filter(isNews));
      for (const rollout of rollouts) {
        if (rolloutStates.get(rollout.id) !== rollout.state) announceRollout(rollout);
        rolloutStates.set(rollout.id, rollout.state);
      }
    },
  });
}

/** @param {News[]} commands */
function announceCommands(commands) {
  for (const [label, alike] of Map.groupBy(commands, (command) => command.label)) {
    const [first] = alike;
    if (first && alike.length > MOST_APART) {
      const title = `${counted(alike.length, "host")}: ${label}`;
      toast({ tone: first.tone, title, message: listed(alike.map((it) => it.host)) }, label);
      continue;
    }
    for (const { id, host, command, tone, message } of alike) {
      const title = `${named(command)} on ${host}: ${label}`;
      toast({ tone, title, message, href: href.command(id) }, id);
    }
  }
}

/** @param {RolloutSummary} rollout */
function announceRollout({ id, state, commit, label, tone, message }) {
  if (!NOTABLE_ROLLOUT_STATES.has(state)) return;
  const title = `Rollout of ${shortCommit(commit)}: ${label}`;
  toast({ tone, title, message, href: href.rollout(id) }, id);
}
