import {
  button,
  dialog,
  expect,
  inspect,
  names,
  open,
  region,
  row,
  short,
  state,
  test,
  toast,
} from "./support/test.js";

test("a host shows the commit that it runs, and not its clone's", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({ hosts: ["db1", "web1"] });
  const running = short(await fleet.target());
  await fleet.run("web1", "pull");
  const pulled = short(await fleet.push("Turn the heating up"));
  await fleet.run("web1", "pull");

  await expect(row(page, "web1")).toContainText(`1 behind${running}`);
  await expect(row(page, "web1").locator(".in-commit")).toHaveText(running);
  await expect(row(page, "web1").getByTitle(`the clone is at ${pulled}`).first()).toHaveText("OK");
  await expect(row(page, "db1").getByTitle("No known commit")).toHaveText("unknown");
  await inspect(page, "fleet-commits");
  // The narrowest screens on which a row has one line, and two.
  for (const width of [1640, 1280, 900]) {
    await page.setViewportSize({ width, height: 900 });
    const overflow = () => row(page, "web1").evaluate((it) => it.scrollWidth - it.clientWidth);
    await expect.poll(overflow).toBe(0);
  }
  for (const [word, found] of [
    [running.toUpperCase(), ["web1"]],
    [pulled, []],
    ["unknown", ["db1"]],
  ]) {
    await page.getByLabel("Search hosts").fill(word);
    await expect(names(page)).toHaveText(found);
  }

  await open(page, "hosts/db1");
  await expect(region(page, "Machine")).toContainText("No known commit gives this system");
  await open(page, "hosts/web1");
  await expect(page.locator(".page-header")).toContainText(`runs ${running}`);
  await expect(region(page, "Machine")).toContainText(`${running}, 1 commit behind`);
  await expect(region(page, "Machine")).not.toContainText(pulled);
  await expect(region(page, "Git")).toContainText(`the clone is at ${pulled}`);

  await open(page, `commands/${await fleet.run("web1", "switch")}`);
  await expect(state(page)).toHaveText("Success");
  await expect(region(page, "Details")).toContainText(`Ran before${running}Ran after${pulled}`);

  await fleet.push("Break the build", { build: "exit 1" });
  const rollout = await fleet.dashboard.api("POST", "rollouts", { hosts: ["web1"] });
  await open(page, `rollouts/${rollout.id}`);
  await expect(row(page, "web1")).toContainText(`Failed${pulled}`);
  await inspect(page, "rollout-left-on");
});

test("systems say how they ended, and a bad one needs confirming", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({ hosts: ["web1"] });
  const [web1] = fleet.hosts;
  await open(page, "hosts/web1");
  const deploy = async (subject, hooks) => {
    const commit = await fleet.push(subject, hooks);
    await fleet.run("web1", "pull-switch");
    return region(page, "Systems")
      .getByRole("listitem")
      .filter({ hasText: short(commit) });
  };
  const good = await deploy("Good");
  const regretted = await deploy("Regretted");
  await fleet.run("web1", "rollback");
  const broken = await deploy("Broken", { activate: "exit 1" });
  await expect(good).toContainText(/Kept.*Running/);
  await expect(regretted).toContainText("Rolled back");
  await expect(broken).toContainText("Undone by the guard");
  await inspect(page, "host-systems");

  const rollBack = async () => {
    await button(regretted, "Roll back…").click();
    await button(dialog(page), "Roll back").click();
    await expect(dialog(page, "was refused")).toContainText("was rolled back");
  };
  await rollBack();
  await inspect(page, "rollback-refused");
  await button(dialog(page), "Cancel").click();
  expect(web1.version).toBe(2);

  await rollBack();
  await button(dialog(page), "Force").click();
  await expect(toast(page, "Roll back on web1: Success").last()).toBeVisible();
  await expect(regretted).toContainText("Running");
  expect(web1.version).toBe(3);
  await expect(broken).toContainText("Undone by the guard");
});
