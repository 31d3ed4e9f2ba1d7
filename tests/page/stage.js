// Plays one scene of scenes.js in the current folder: stage.js SCENE GOALPOST CHROMIUM SCREENSHOTS

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import process from "node:process";
import { createInterface } from "node:readline";

import * as scenes from "./scenes.js";

// Playwright is installed outside the repository, and only `require` looks in NODE_PATH.
const { chromium } = createRequire(import.meta.url)("playwright-core");
const [name, program, executablePath, screenshots] = process.argv.slice(2);

// Chromium's launcher is a script, which needs more than the test's own PATH has.
const browser = await chromium.launch({ executablePath, env: { ...process.env, PATH: "/usr/bin:/bin" } });
const servers = [];
const surprises = [];

/** Resolves to its stdout when it exits, whatever its exit code. */
function goalpost(...words) {
  return new Promise((resolve) => execFile(program, words, (_, stdout) => resolve(stdout)));
}

async function serve(flags = [], listen = "127.0.0.1:0") {
  const child = spawn(program, ["serve", "--json", "--listen", listen, ...flags], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  servers.push(child);
  const [line] = await once(createInterface(child.stdout), "line");
  return { ...JSON.parse(line), stop: () => child.kill() && once(child, "exit") };
}

/** It is a phone, unless `options` say otherwise. */
async function open(url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 375, height: 740 }, locale: "en-GB", ...options });
  page.setDefaultTimeout(90_000);
  page.on("request", (request) => request.url().startsWith(url) || surprises.push(request.url()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("console", (message) => {
    const isRefusal = message.text().startsWith("Failed to load resource");
    if (message.type() === "error" && !isRefusal) surprises.push(message.text());
  });
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "confirm") surprises.push(dialog.message());
    return dialog.accept();
  });
  await page.goto(url);
  return page;
}

/** Also makes sure that nothing is wider than the screen. */
async function photograph(page, label) {
  assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth - root.clientWidth), 0);
  await page.screenshot({ path: `${screenshots}/${label}.png`, fullPage: true });
}

try {
  await scenes[name]({ goalpost, serve, open, photograph });
  assert.deepEqual(surprises, []);
} finally {
  await browser.close();
  for (const server of servers) server.kill();
}
