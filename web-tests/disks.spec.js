import { button, concern, expect, inspect, row, test } from "./support/test.js";

test("a host that is low on disk needs attention, and can be cleaned from there", async ({
  page,
  loggedIn,
}) => {
  // This stands in for a full disk. The cleaning is real.
  await page.routeWebSocket(/live/, (browser) => {
    browser.connectToServer().onMessage((message) => {
      browser.send(String(message).replaceAll(/"disk_percent":\d+/g, '"disk_percent":97'));
    });
  });
  await loggedIn({ hosts: ["web1"] });
  const low = concern(page, "web1 is low on disk");
  await expect(low).toContainText("97% full");
  await button(low, "Clean").click();
  await expect(row(page, "web1")).toContainText(/Success/);
  await expect(page.getByText(/deleted 0 generations and \d+ store path/).first()).toBeVisible();
  await inspect(page, "low-disk");
});
