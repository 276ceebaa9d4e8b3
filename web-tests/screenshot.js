// Takes the README's picture of a running demo. scripts/screenshot starts the demo and calls this.
//
//   node web-tests/screenshot.js LOGIN_LINK FILE     from inside the demo's repository

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { chromium } from "@playwright/test";
import { launchOptions } from "./support/programs.js";

const [link = "", file = ""] = process.argv.slice(2);
const browser = await chromium.launch(launchOptions());
const page = await browser.newPage({
  viewport: { width: 1360, height: 720 },
  deviceScaleFactor: 2,
});
page.setDefaultTimeout(120_000);

execFileSync("nixfleet", ["test", "*"]);
// A slower build holds still for its picture.
fs.writeFileSync(
  "host.nix",
  fs.readFileSync("host.nix", "utf8").replace(/sleep [\d.]+/, "sleep 2"),
);
fs.writeFileSync("version", "2.0\n");
execFileSync("git", ["commit", "--quiet", "--all", "--message", "Upgrade every service to 2.0"]);
execFileSync("git", ["push", "--quiet"]);

// The web hosts follow the branch: first web1, and then web2.
await page.goto(link);
await page
  .getByRole("row", { name: "web2" })
  .getByText(/^[12]\/3$/)
  .waitFor();
await page.screenshot({ path: file });
await browser.close();
