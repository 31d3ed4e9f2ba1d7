// Sets and steers a goal in WebKit, the engine of every browser on an iPhone: webkit.js LINK SCREENSHOT
// Playwright cannot drive Debian's WebKit, so this speaks WebDriver itself. It needs a display.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";

const [link, screenshot] = process.argv.slice(2);

const probe = createServer().listen(0, "127.0.0.1");
await once(probe, "listening");
const { port } = probe.address();
await once(probe.close(), "close");
const driver = spawn("WebKitWebDriver", [`--port=${port}`], { stdio: "ignore" });
let session = "/session";

async function call(path, body, method = body ? "POST" : "GET") {
  const response = await globalThis.fetch(`http://127.0.0.1:${port}${session}${path}`, {
    method,
    body: JSON.stringify(body),
  });
  const { value } = await response.json();
  assert.ok(response.ok, `${path}: ${value?.error}`);
  return value;
}

async function eventually(work) {
  for (let triesLeft = 300; ; triesLeft--) {
    try {
      return await work();
    } catch (error) {
      if (triesLeft === 0) throw error;
      await sleep(200);
    }
  }
}

/** Waits for the element that `selector` finds, and sends it a command. */
function on(selector, command, body) {
  return eventually(async () => {
    const [id] = Object.values(await call("/element", { using: "css selector", value: selector }));
    return call(`/element/${id}/${command}`, body);
  });
}

const press = (selector) => on(`${selector}[aria-disabled=false]`, "click", {});
const shows = (selector) => on(selector, "text");

try {
  session += `/${(await eventually(() => call("", { capabilities: {} }))).sessionId}`;
  await call("/url", { url: link });
  assert.equal(await on("#say", "css/display"), "none");
  await on("#set textarea", "value", { text: "the work is done" });
  await press("#set button");
  await shows("[data-part=goal] .active");
  assert.doesNotMatch(await shows("time"), /T.*Z/);

  await on("#say textarea", "value", { text: "half a message" });
  await press("[formaction='do/pause']");
  await shows("[data-part=goal] .paused");
  await call("/refresh", {});
  assert.equal(await on("#say textarea", "property/value"), "half a message");
  await press("#say button");
  assert.equal(await shows("[data-part=messages] blockquote"), "half a message");
  writeFileSync(screenshot, Buffer.from(await call("/screenshot"), "base64"));
} finally {
  await call("", undefined, "DELETE").finally(() => driver.kill());
}
