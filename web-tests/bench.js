// Measures the page in Chromium.
//
//   node web-tests/bench.js [HOSTS]                starts its own fleets, and prints table rows
//   node web-tests/bench.js LOGIN_LINK [COMMAND]   measures a running dashboard, and prints JSON

/** @import { Page } from "@playwright/test" */
import { chromium } from "@playwright/test";
import { startFleet } from "./support/fleet.js";
import { launchOptions } from "./support/programs.js";
import { Sandbox } from "./support/sandbox.js";

const LOADS = 5;
const SCROLL = { seconds: 4, pixelsPerFrame: 60 };
const LINES = 1_000_000;

const browser = await chromium.launch(launchOptions());

/** @param {string} link */
async function logIn(link) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  context.setDefaultTimeout(240_000);
  const page = await context.newPage();
  await page.goto(link);
  await page.getByText("Live", { exact: true }).waitFor();
  return page;
}

/** The median time from navigation, with an empty cache, to the frame after the first rows.
 * @param {Page} page */
async function timeToUsable(page) {
  const url = page.url();
  const devtools = await page.context().newCDPSession(page);
  await page.addInitScript(() => {
    const usableAt = new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error("no row appeared")), 60_000);
      const look = () =>
        document.querySelector(".rows .row")
          ? setTimeout(() => resolve(performance.now()))
          : requestAnimationFrame(look);
      look();
    });
    Object.assign(window, { usableAt });
  });
  /** @type {number[]} */
  const times = [];
  while (times.length < LOADS) {
    await page.goto("about:blank");
    await devtools.send("Network.clearBrowserCache");
    await page.goto(url);
    times.push(await page.evaluate(() => Reflect.get(window, "usableAt")));
  }
  return Math.round(times.sort((a, b) => a - b)[LOADS >> 1] ?? NaN);
}

/** Frames a second while an element scrolls from its top. @param {Page} page @param {string} selector */
function framesWhileScrolling(page, selector) {
  return page.locator(selector).evaluate(async (element, { seconds, pixelsPerFrame }) => {
    const start = performance.now();
    let frames = 0;
    for (; performance.now() - start < seconds * 1000; frames++) {
      element.scrollTop = frames * pixelsPerFrame;
      await new Promise(requestAnimationFrame);
    }
    return Math.round((frames * 1000) / (performance.now() - start));
  }, SCROLL);
}

/** @param {Page} page */
async function measureFleet(page) {
  const usable_ms = await timeToUsable(page);
  const hosts = Number(await page.getByRole("table").getAttribute("aria-rowcount")) - 1;
  return { hosts, usable_ms, frames_per_second: await framesWhileScrolling(page, "main") };
}

/** Times a command's output from `start` until the page holds its last line.
 * @param {Page} page @param {() => Promise<string>} start Resolves with the command's id. */
async function measureOutput(page, start) {
  const began = performance.now();
  const id = await start();
  await page.evaluate(async (hash) => {
    location.hash = hash;
    const deadline = performance.now() + 240_000;
    while (!document.querySelector(".viewer[data-complete]")) {
      if (performance.now() > deadline) throw new Error("the output did not end");
      await new Promise(requestAnimationFrame);
    }
  }, `#/commands/${id}`);
  const seconds = (performance.now() - began) / 1000;
  const lines = Number(await page.locator(".viewer").getAttribute("data-rows"));
  return {
    lines,
    lines_per_second: Math.round(lines / seconds),
    output_frames_per_second: await framesWhileScrolling(page, ".scroller"),
  };
}

/** @template T @param {(sandbox: Sandbox) => Promise<T>} work */
async function sandboxed(work) {
  const sandbox = new Sandbox();
  return work(sandbox).finally(() => sandbox.close());
}

/** @param {number} hosts */
function simulatedFleet(hosts) {
  return sandboxed(async (sandbox) => {
    const fleet = await startFleet(sandbox);
    await fleet.simulate(hosts);
    const page = await logIn(await fleet.dashboard.loginLink());
    return measureFleet(page).finally(() => page.close());
  });
}

function floodFromRealAgent() {
  return sandboxed(async (sandbox) => {
    const fleet = await startFleet(sandbox, { hosts: ["web1"] });
    const line = "line %.0f of a build log, which is about as wide as they usually are";
    fleet.repo.write("tests/flood", `#!/bin/sh\nseq -f '${line}' ${LINES}\n`);
    await fleet.push("Talk a lot");
    await fleet.run("web1", "pull");
    const page = await logIn(await fleet.dashboard.loginLink());
    const measured = await measureOutput(page, () => fleet.start("web1", "test"));
    await page.getByLabel("Search output").fill("of a build log");
    await page.getByText(`1 of ${grouped(LINES)}`).waitFor();
    return measured;
  });
}

/** @param {number} figure */
function grouped(figure) {
  return figure.toLocaleString("en");
}

/** @param {string} measure @param {string} target @param {string} measured @param {boolean} met */
function printRow(measure, target, measured, met) {
  console.log(`| ${measure} | ${target} | ${measured} | ${met ? "yes" : "no"} |`);
}

const [first = "10000", command] = process.argv.slice(2);
if (URL.canParse(first)) {
  const page = await logIn(first);
  const fleet = await measureFleet(page);
  const output = command && (await measureOutput(page, async () => command));
  console.log(JSON.stringify({ ...fleet, ...(output || {}) }));
} else {
  const { hosts, usable_ms: usable, frames_per_second: frames } = await simulatedFleet(+first);
  printRow(`Page usable, ${grouped(hosts)} hosts`, "at most 1 s", `${usable} ms`, usable <= 1000);
  printRow(`Scrolling ${grouped(hosts)} hosts`, "50 frames/s", `${frames} frames/s`, frames >= 50);
  const { lines_per_second: rate, output_frames_per_second: smooth } = await floodFromRealAgent();
  const flow = `${grouped(rate)} lines/s, none lost`;
  printRow("Output, real agent to browser", "250,000 lines/s, none lost", flow, rate >= 250_000);
  printRow("Scrolling a million lines", "50 frames/s", `${smooth} frames/s`, smooth >= 50);
}
await browser.close();
