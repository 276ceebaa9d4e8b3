// Chooses between the login views and the dashboard proper, and draws whichever applies.

/** @import { View } from "./lib/redraw.js" */
import { loginView, setupView, useLoginLink } from "./access/gate.js";
import { ApiError } from "./api/client.js";
import { refreshSession, session } from "./api/session.js";
import { create } from "./lib/dom.js";
import { ignoreStraySecondClicks } from "./lib/double-click.js";
import { keepRedrawing, mount, redraw } from "./lib/redraw.js";
import { currentRoute } from "./lib/route.js";
import { shell } from "./shell.js";
import { restoreTheme } from "./ui/theme.js";
import { toast } from "./ui/toast.js";

const RETRY_MS = 2000;

const root = create("div.app");
/** @type {{ name: string, view: View, life: AbortController } | undefined} */
let screen;
let usingLink = false;
/** @type {string | undefined} */
let linkProblem;

/** @returns {[name: string, setUp: (signal: AbortSignal) => View]} */
function chooseScreen() {
  const { section, argument } = currentRoute();
  if (section === "login") void followLink(argument);
  if (usingLink) return ["link", () => () => null];
  if (section === "setup") return [`setup ${argument}`, () => setupView(argument)];
  if (session.user) return [`shell ${session.user.name}`, shell];
  return ["login", () => loginView(linkProblem)];
}

function view() {
  const [name, setUp] = chooseScreen();
  if (screen?.name !== name) {
    screen?.life.abort();
    root.replaceChildren();
    document.title = "NixFleet";
    const life = new AbortController();
    screen = { name, life, view: setUp(life.signal) };
  }
  if (session.user) linkProblem = undefined;
  return screen.view();
}

/** @param {string} token */
async function followLink(token) {
  usingLink = true;
  linkProblem = await useLoginLink(token);
  usingLink = false;
  redraw();
}

// A request that a button made and the server turned down is never silent.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ApiError)) return;
  event.preventDefault();
  if (event.reason.status === 401) void refreshSession();
  toast({ tone: "bad", title: "That did not work", message: event.reason.message });
});

restoreTheme();
keepRedrawing();
ignoreStraySecondClicks();
document.body.append(root);
if (currentRoute().section !== "login") void refreshSession();
mount(root, view);
setInterval(() => !session.user && session.absence === "unreachable" && refreshSession(), RETRY_MS);
