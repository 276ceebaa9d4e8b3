import {
  button,
  concern,
  dialog,
  expect,
  inspect,
  open,
  region,
  row,
  state,
  test,
} from "./support/test.js";

test("a host fails while its check does, and a soak goes back from it", async ({
  page,
  loggedIn,
}) => {
  const fleet = await loggedIn({ hosts: ["web1", "web2"], checked: true });
  const [web1, web2] = fleet.hosts;
  const complaint = "<i>the queue</i> is full";
  await expect(row(page, "web1").getByTitle("OK: 1 check passes")).toBeVisible();

  await test.step("a passing preview does not hide it", async () => {
    web2.breakApp(complaint);
    await fleet.run("web2", "build");
    await expect(row(page, "web2")).toContainText(/Failing.*Success/);
    await expect(concern(page, "web2 is failing")).toContainText(complaint);
    await concern(page, "web2 is failing").getByRole("link", { name: "See why" }).click();
    await expect(region(page, "Health")).toContainText("Error");
    await expect(region(page, "Health checks")).toContainText(/app\s*Failing.*<i>the queue<\/i>/);
    await inspect(page, "host-unhealthy");
  });

  await test.step("once mended it is red no more, with no command", async () => {
    web2.mendApp();
    await expect(region(page, "Health checks")).toContainText(/app\s*Passing/);
    await expect(state(page)).not.toHaveText("Failing");
    await expect(page.locator(".callout")).toHaveCount(0);
  });

  await fleet.push("Leak slowly");
  await open(page, "");
  await button(concern(page, "2 hosts are behind"), "Roll out…").click();
  await page.getByLabel("Soak minutes").fill("30");
  await page.getByLabel("When it halts").selectOption("Roll back by itself");
  await button(dialog(page), "Start rollout").click();
  await expect(state(page)).toHaveText("Soaking");
  const goingBack = await web1.hold("activate");
  web1.breakApp(complaint);
  await goingBack.reached();
  web1.mendApp();
  goingBack.release();

  await expect(state(page)).toHaveText("Rolled back");
  await expect(page.locator(".callout")).toContainText(
    "1 of the 1 host that it reached rolled back",
  );
  await expect(row(page, "web1")).toContainText(/Failed, then rolled back.*the queue<\/i> is full/);
  expect([web1.version, web2.version]).toEqual([1, 1]);
  await inspect(page, "rollout-rolled-back");
});
