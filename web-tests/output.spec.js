import { button, expect, open, region, row, state, test, toast } from "./support/test.js";

test("a million lines scroll, follow and are searched", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({ hosts: ["web1"] });
  fleet.repo.write(
    "tests/flood",
    `#!/bin/sh
     seq -f 'line %.0f' 1000000
     printf 'a \\033[31mNee\\033[1mdle\\033[0m in colour\\nanother needle\\n'`,
  );
  await fleet.push("Talk a lot");
  await fleet.run("web1", "pull");
  await open(page, `commands/${await fleet.start("web1", "test")}`);
  const output = page.getByRole("group", { name: "Output" });
  const line = (text) => output.getByText(text, { exact: true });
  await expect(state(page)).toHaveText("Success");
  await expect(line("another needle")).toBeInViewport();
  await expect(page.getByText(/^1,000,0\d\d lines$/)).toBeVisible();
  expect(await output.locator(".line").count()).toBeLessThan(60);
  await expect(line("Nee")).toHaveCSS("color", "rgb(255, 135, 128)");
  await expect(line("dle")).toHaveCSS("font-weight", "700");

  await test.step("the wheel moves by lines, and the scroll bar reaches all of them", async () => {
    const top = async () =>
      Number(await output.locator(".line").first().getAttribute("data-number"));
    const before = await top();
    await output.hover();
    await page.mouse.wheel(0, -200);
    await expect.poll(top).toBe(before - 10);
    await expect(button(page, "Follow")).toHaveAttribute("aria-pressed", "false");
    await output.evaluate((it) => (it.scrollTop = (it.scrollHeight - it.clientHeight) / 2));
    await expect.poll(async () => Math.round((await top()) / 1000)).toBe(500);
    await output.press("Home");
    await expect(line("line 1")).toBeInViewport();
    await button(page, "Follow").click();
    await expect(line("another needle")).toBeInViewport();
  });

  await page.getByLabel("Search output").fill("line 765432");
  await expect(page.locator("output")).toHaveText("1 of 1");
  await expect(output.locator("mark")).toBeInViewport();
  await page.getByLabel("Search output").fill("needle");
  await expect(page.locator("output")).toHaveText("1 of 2");
  await expect(output.locator("[data-current] mark")).toHaveText(["Nee", "dle"]);
  await page.keyboard.press("Enter");
  await expect(output.locator("[data-current]")).toHaveText("another needle");
});

test("output that was cut says how much is missing", async ({ page, loggedIn }) => {
  const fleet = await loggedIn({
    hosts: ["web1"],
    dashboard: "retention.output_per_command_mib = 1",
  });
  fleet.repo.write("tests/flood", "#!/bin/sh\nseq -f 'line %.0f of far too many' 150000\n");
  await fleet.push("Talk too much");
  await fleet.run("web1", "pull");
  await open(page, `commands/${await fleet.run("web1", "test")}`);
  await expect(page.getByText("line 150000 of")).toBeVisible();
  await page.getByLabel("Search output").fill("not kept");
  await expect(page.locator("[data-current]")).toHaveText(/^··· [\d,]+ lines not kept ···$/);
});

test("text from commits, builds and tests stays text", async ({ page, loggedIn }) => {
  const markup = "<img src=x onerror=alert(1)><b id=injected>";
  const fleet = await loggedIn({ hosts: ["web1"] });
  const expectAsText = async (locator) => {
    await expect(locator).toContainText(markup);
    await expect(page.locator("#injected, img[src=x]")).toHaveCount(0);
  };
  const shout = `printf '${markup}\\033]8;;http://127.0.0.1/\\007link\\033[2J\\n'`;
  fleet.repo.write(`tests/${markup}`, `#!/bin/sh\n${shout}\nexit 1\n`);
  await fleet.push(markup, { build: `${shout}; exit 1` });
  await expectAsText(region(page, "Target and counts"));

  const build = await fleet.run("web1", "pull-switch");
  await fleet.start("web1", "test");
  await expectAsText(toast(page, "Test on web1"));
  await expectAsText(region(page, "Needs attention"));
  await expect(row(page, "web1")).toContainText("Error");
  await button(page, "System log").click();
  await expectAsText(page.getByRole("group", { name: "System log" }));
  await open(page, "hosts/web1");
  await expectAsText(region(page, "Test results"));
  await open(page, `commands/${build}`);
  await expectAsText(page.locator(".callout pre"));
  await expectAsText(page.getByRole("group", { name: "Output" }));
  await expect(page.getByRole("group", { name: "Output" }).getByRole("link")).toHaveCount(0);
  expect(await page.locator("main").textContent()).not.toContain("\x1b");
});
