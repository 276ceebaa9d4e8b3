import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { until } from "./support/sandbox.js";
import {
  button,
  choose,
  concern,
  dialog,
  expect,
  inspect,
  open,
  region,
  row,
  state,
  test,
  toast,
  visit,
} from "./support/test.js";

const IMPATIENT = `timeouts.pull_switch = { warn = "1s", hard = "1s" }`;

async function stuckBuild(fleet) {
  await fleet.push("Take for ever");
  return fleet.hosts[0].hold("build");
}

test("a hard timeout asks, and waits as long as it is told", async ({
  page,
  loggedIn,
  anotherBrowser,
}) => {
  const fleet = await loggedIn({ hosts: ["web1", "web2"], dashboard: IMPATIENT });
  await fleet.push("Take for ever");
  const other = await anotherBrowser();
  await visit(other, await fleet.dashboard.loginLink());

  for (const [host, minutes] of [
    [fleet.hosts[0], 5],
    [fleet.hosts[1], 30],
  ]) {
    const build = await host.hold("build");
    await choose(page, `Actions for ${host.name}`, "Pull and switch");
    const question = dialog(page, `Pull and switch on ${host.name} has timed out`);
    await expect(question.getByRole("list").getByRole("button")).toHaveText([
      "Wait 5 min",
      "Wait 30 min",
      "Kill",
      "Abort",
      "Ignore",
    ]);
    if (minutes === 5) await inspect(page, "timeout");
    await button(other, "Decide…").click();
    await expect(dialog(other)).toContainText("Wait 5 min");

    await button(question, `Wait ${minutes} min`).click();
    await expect(question).toBeHidden();
    await expect(dialog(other)).toBeHidden();
    const { id } = (await fleet.dashboard.api("GET", `hosts/${host.name}`)).command;
    const { deadline } = await fleet.dashboard.api("GET", `commands/${id}`);
    expect(Math.ceil((Date.parse(deadline) - Date.now()) / 300_000) * 5).toBe(minutes);
    build.release();
    await expect(row(page, host.name)).toContainText("Success");
  }
});

test("a timed-out job is killed, aborted or ignored", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({ hosts: ["web1"], dashboard: IMPATIENT });
  const [web1] = fleet.hosts;
  await fleet.push("Get a system to go back from");
  await fleet.run("web1", "pull");
  await fleet.run("web1", "switch");
  await stuckBuild(fleet);
  const timeOutAnd = async (choice) => {
    await choose(page, "Actions for web1", "Pull and switch");
    await button(dialog(page, "has timed out"), choice).click();
  };

  await timeOutAnd("Kill");
  await expect(row(page, "web1")).toContainText("Killed");
  await expect(dialog(page)).toBeHidden();
  await expect(concern(page, "waits for a decision")).toBeHidden();

  await test.step("a button that is older than the answer says so", async () => {
    const id = await fleet.start("web1", "pull-switch");
    const question = button(region(page, "Needs attention"), "Decide…");
    await expect(question).toBeVisible();
    let letThrough;
    const isLetThrough = new Promise((resolve) => (letThrough = resolve));
    await page.route(/\/(hosts\?|census)/, (it) => isLetThrough.then(() => it.continue()));
    await fleet.dashboard.api("POST", `commands/${id}/actions`, { action: "kill" });
    await until("the kill", async () => (await fleet.dashboard.api("GET", `commands/${id}`)).final);
    await question.click();
    await expect(toast(page, "on web1 is past that question")).toBeVisible();
    letThrough();
    await expect(question).toBeHidden();
  });

  // This one has no tab, since the page did not start it.
  await fleet.start("web1", "pull-switch");
  await button(region(page, "Needs attention"), "Decide…").click();
  await button(dialog(page, "has timed out"), "Abort").click();
  // It was only building, so there is nothing to go back from.
  await expect(row(page, "web1")).toContainText("Killed");
  await expect(dialog(page)).toBeHidden();
  expect(web1.version).toBe(2);

  await timeOutAnd("Ignore");
  await expect(row(page, "web1")).toContainText("Ignored");
  // The command has ended and its job has not, so the tab still asks.
  await button(page, "Close web1 pull and switch").last().click();
  await expect(dialog(page, "still running")).toBeVisible();
  await button(dialog(page), "Cancel").click();

  await test.step("the ignored job shows until it is killed", async () => {
    await expect(concern(page, "web1 has an ignored job")).toBeVisible();
    await open(page, `commands/${await fleet.run("web1", "test")}`);
    await expect(page.getByRole("main")).toContainText("An ignored job is still running on web1");
    await inspect(page, "blocked-by-ignored");
    await page.getByRole("main").getByRole("link", { name: "job that was in the way" }).click();
    await expect(state(page)).toHaveText("Ignored");
    await open(page, "hosts/web1");
    await button(page.getByRole("main"), "Kill…").click();
    await button(dialog(page, "Kill the job on web1?"), "Kill").click();
    await expect(page.getByRole("main")).not.toContainText("An ignored job");
  });
});

test("each host that times out is asked about, with the focus", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({ hosts: ["web1", "web2", "web3"], dashboard: IMPATIENT });
  await fleet.push("Take for ever");
  for (const host of fleet.hosts) await host.hold("build");
  await page.getByLabel("Select all hosts shown").check();
  await choose(page, "Run", "Pull and switch");
  await button(dialog(page, "3 hosts"), "Pull and switch").click();

  const others = dialog(page).getByRole("group", { name: "Other hosts" }).getByRole("button");
  for (const left of [2, 1, 0]) {
    await expect(others).toHaveCount(left);
    await expect(button(dialog(page), "Wait 5 min")).toBeFocused();
    if (left === 2) await inspect(page, "timeouts");
    const title = await dialog(page).getByRole("heading", { level: 2 }).innerText();
    await page.keyboard.press("Enter");
    await expect(dialog(page, title)).toBeHidden();
  }
});

test("a missed reconnect lists causes and commands", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({
    hosts: ["web1", "web2"],
    agent: "guard.enable = false",
    dashboard: `timeouts.reconnect = { warn = "2s", hard = "4s" }`,
  });
  const [web1, web2] = fleet.hosts;
  await fleet.push("Lose the agents");
  web1.stayDownAfterExit();
  web2.stayDownAfterExit();
  const [first, second] = [
    await fleet.start("web1", "pull-switch"),
    await fleet.start("web2", "pull-switch"),
  ];

  await open(page, `commands/${first}`);
  const question = dialog(page, "web1 has not come back");
  await expect(question).toContainText("Likely causes");
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await question
    .getByRole("button", { name: /^Copy / })
    .first()
    .click();
  await expect
    .poll(() => page.evaluate(() => navigator.clipboard.readText()))
    .toBe(await question.locator("pre").first().textContent());
  await inspect(page, "reconnect");
  await button(question, "Wait 5 min").click();
  await expect(state(page)).toHaveText("Restarting");
  void web1.start();
  await expect(state(page)).toHaveText("Success");

  await open(page, `commands/${second}`);
  await button(dialog(page, "web2 has not come back"), "Kill").click();
  await button(dialog(page, "Activation has begun"), "Force kill").click();
  await expect(toast(page, "The job is killed when web2 is back")).toBeVisible();
  await button(page, "Decide…").click();
  await button(dialog(page, "web2 has not come back"), "Mark offline").click();
  await expect(state(page)).toHaveText("Ignored");
  await expect(region(page, "Details")).toContainText("marked_offline");
});

test("a command that its host has forgotten can be ignored", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({ hosts: ["web1"] });
  const [web1] = fleet.hosts;
  const build = await stuckBuild(fleet);
  await fleet.start("web1", "pull-switch");
  await build.reached();
  await expect(row(page, "web1")).toContainText("Building");
  await web1.stop();
  fs.rmSync(web1.path("state/jobs"), { recursive: true });
  void web1.start();

  // Until the agent is back, the item that says so has such a link too.
  const items = region(page, "Needs attention").getByRole("listitem");
  await items.filter({ hasText: "has stalled" }).getByRole("link", { name: "Open" }).click();
  await expect(state(page)).toHaveText("Orphaned");
  await button(page, "Ignore").click();
  await expect(state(page)).toHaveText("Ignored");
});

test("closing a tab asks only while its job runs", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({ hosts: ["web1"] });
  const question = dialog(page, "This job is still running");
  await choose(page, "Actions for web1", "Pull");
  await expect(region(page, "Output panel").locator(".status")).toHaveText("Success");
  await button(page, "Close web1 pull").click();
  await expect(button(page, "Close web1 pull")).toBeHidden();
  await expect(question).toBeHidden();

  const build = await stuckBuild(fleet);
  await choose(page, "Actions for web1", "Pull and switch");
  await build.reached();
  const close = button(page, "Close web1 pull and switch");
  await close.click();
  await expect(question).toContainText(/still running on web1.*It carries on/);
  await inspect(page, "close-tab");
  await button(question, "Cancel").click();
  await page.reload();
  await close.click();
  await button(question, "Close tab").click();
  await expect(close).toBeHidden();

  await choose(page, "Actions for web1", "Show output");
  await close.click({ modifiers: ["Shift"] });
  await expect(close).toBeHidden();
  await expect(question).toBeHidden();
  await expect(row(page, "web1")).toContainText("Building");

  await choose(page, "Actions for web1", "Show output");
  await close.click();
  await button(question, "Kill it").click();
  await expect(row(page, "web1")).toContainText("Killed");
  await expect(close).toBeHidden();
});

test("a job stalls, recovers, and takes force to kill in activation", async ({
  page,
  loggedIn,
}) => {
  const fleet = await loggedIn({ hosts: ["web1"], agent: `watchdog.grace = "2s"` });
  const [web1] = fleet.hosts;
  const enough = web1.path("enough");
  await fleet.push("Hang", { build: `until [ -e ${enough} ]; do echo alive; sleep 0.2; done` });
  const [build, activation] = [await web1.hold("build"), await web1.hold("activate")];
  const id = await fleet.start("web1", "pull-switch");
  await build.reached();
  await expect(row(page, "web1")).toContainText(/Stalled.*Building.*0\/1.*no sign of life for \d/);
  await expect(region(page, "Needs attention")).toContainText("web1 has stalled");
  build.release();
  await expect(row(page, "web1")).toContainText("Recovered");

  fs.writeFileSync(enough, "");
  await activation.reached();
  await open(page, `commands/${id}`);
  await button(page, "Kill…").click();
  await button(dialog(page, "Activation has begun"), "Force kill").click();
  // The old system's activation passes the same gate.
  await expect(region(page, "Timeline")).toContainText("Rolling back");
  activation.release();
  await expect(state(page)).toHaveText(/Killed|Rolled back/);
  expect(web1.version).toBe(1);
});

test("a fetch that fails in passing is retried in plain sight", async ({
  page,
  sandbox,
  loggedIn,
}) => {
  // A git server that drops connections until a retry is announced, and then waits to be seen.
  let allow;
  const allowed = new Promise((resolve) => (allow = resolve));
  const server = net.createServer({ pauseOnConnect: true }, async (socket) => {
    const { items } = await fleet.dashboard.api("GET", "log?host=web1");
    if (!items.some((entry) => entry.code === "retrying")) return void socket.resetAndDestroy();
    await allowed;
    const args = ["daemon", "--inetd", "--export-all", `--base-path=${sandbox.root}`];
    spawn("git", args, { env: sandbox.env, stdio: [socket, socket, "ignore"] });
    socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const hostsFetchFrom = `git://127.0.0.1:${server.address().port}/remote.git`;
  const fleet = await loggedIn({ hosts: ["web1"], hostsFetchFrom });

  await open(page, `commands/${await fleet.start("web1", "pull")}`);
  await expect(state(page)).toHaveText("Retrying");
  allow();
  await expect(state(page)).toHaveText("Success");
  await expect(region(page, "Log")).toContainText("recovered after retry");
  server.close();
});
