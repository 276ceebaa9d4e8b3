import { button, dialog, expect, inspect, region, state, test, toast } from "./support/test.js";

const HOSTS = ["web1", "web2", "web3"];

async function rollOutEverywhere(page) {
  await page.getByLabel("Select all hosts shown").check();
  await button(page.getByRole("group", { name: "Selection" }), "Roll out…").click();
  await page.getByLabel("Prefer as canaries").fill("web1");
  return dialog(page, "Roll out to 3 hosts");
}

const chips = (page) => region(page, "Waves").getByRole("link");

test("a rollout fills in its waves, pauses, resumes and rolls back", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({ hosts: HOSTS });
  const versions = () => fleet.hosts.map((host) => host.version);
  await fleet.push("Change everything");
  await expect(region(page, "Target and counts")).toContainText("Change everything");
  const canary = await fleet.hosts[0].hold("build");
  const form = await rollOutEverywhere(page);
  await form.getByLabel("Hosts at once").fill("2");
  await inspect(page, "rollout-form");
  await button(form, "Start rollout").click();
  await expect(chips(page)).toHaveText(["web1: Switching", "web2: Pending", "web3: Pending"]);
  await expect(region(page, "Plan")).toContainText(/Hosts at once\s*2/);

  await button(page, "Pause").click();
  await expect(state(page)).toHaveText("Paused");
  canary.release();
  await expect(chips(page)).toHaveText(["web1: Passed", "web2: Pending", "web3: Pending"]);
  expect(versions()).toEqual([2, 1, 1]);
  await inspect(page, "rollout");

  await button(page, "Resume").click();
  await expect(toast(page, "Completed")).toBeVisible();
  expect(versions()).toEqual([2, 2, 2]);

  await button(page, "Roll back…").click();
  await button(dialog(page), "Roll back").click();
  await expect(state(page)).toHaveText("Rolled back");
  expect(versions()).toEqual([1, 1, 1]);
  await page.getByRole("navigation").getByRole("link", { name: "Rollouts" }).click();
  await expect(page.getByRole("row").last()).toContainText("Rolled back");
  await inspect(page, "rollouts");
});

test("a bad commit halts at the canary, and the rollout is cancelled", async ({
  page,
  loggedIn,
}) => {
  const fleet = await loggedIn({ hosts: HOSTS });
  await fleet.push("Break everything", { build: "exit 1" });
  await expect(region(page, "Target and counts")).toContainText("Break everything");
  await button(await rollOutEverywhere(page), "Start rollout").click();
  await expect(state(page)).toHaveText("Halted");
  await expect(region(page, "Failed, held and waiting")).toContainText(/web1\s*Failed/);

  await page.getByRole("navigation").getByRole("link", { name: "Fleet" }).click();
  const item = region(page, "Needs attention").getByRole("listitem").filter({ hasText: "Halted" });
  await item.getByRole("link").click();
  await button(page, "Cancel…").click();
  await button(dialog(page), "Cancel rollout").click();
  await expect(state(page)).toHaveText("Cancelled");
  await expect(chips(page)).toHaveText(["web1: Failed", "web2: Withdrawn", "web3: Withdrawn"]);
});
