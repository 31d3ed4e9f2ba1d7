// Uses the page of `goalpost serve` as a person would, and leaves screenshots: visit.js LINK CHROMIUM FOLDER

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import process from "node:process";

// Playwright is installed outside the repository, and only `require` looks in NODE_PATH.
const { chromium } = createRequire(import.meta.url)("playwright-core");
const [link, executablePath, folder] = process.argv.slice(2);
const CONDITION = "כל המשימות ב־PLAN.md הושלמו <b>today</b> <script>alert(1)</script>";

const browser = await chromium.launch({ executablePath });
const surprises = [];

async function open(width, height, colorScheme) {
  const page = await browser.newPage({ viewport: { width, height }, colorScheme });
  page.setDefaultTimeout(90_000);
  page.on("request", (request) => request.url().startsWith(link) || surprises.push(request.url()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("console", (message) => message.type() === "error" && surprises.push(message.text()));
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "confirm") surprises.push(dialog.message());
    return dialog.accept();
  });
  await page.goto(link);
  return page;
}

const phone = await open(375, 740, "light");
await phone.getByLabel("Set a goal").fill(CONDITION);
await phone.getByRole("button", { name: "Start" }).click();
await phone.getByLabel("Tell the worker").fill("typed while the page changes");
await phone.getByText("7 → 6 → 5").waitFor();
assert.equal(await phone.getByLabel("Tell the worker").inputValue(), "typed while the page changes");

for (const [name, page] of Object.entries({ phone, desktop: await open(1280, 800, "dark") })) {
  for (const summary of await page.locator("summary").all()) await summary.click();
  const heading = page.locator("h1");
  assert.equal(await heading.textContent(), CONDITION);
  assert.equal(await heading.evaluate((element) => element.matches(":dir(rtl)")), true);
  await page.getByText("<img src=x").first().waitFor();
  assert.equal(await page.locator("main :is(b, img, script)").count(), 0);
  assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth - root.clientWidth), 0);
  await page.screenshot({ path: `${folder}/${name}.png`, fullPage: true });
}

for (const [button, state] of Object.entries({ Pause: "paused", Resume: "active", Clear: "cleared" })) {
  await phone.getByRole("button", { name: button }).click();
  await phone.locator(`[data-part=goal] .${state}`).waitFor();
}
assert.deepEqual(surprises, []);
await browser.close();
