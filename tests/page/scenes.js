// What a person does with the page, and what they must see. tests/page.rs sets each scene's workspace up.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const WAITS = "cmd:cat > ../prompt; until [ -f ../go ]; do sleep 0.1; done; touch done";
const BY_CHECKS = ["--evaluator", "none"];
const WAITING_WORKER = ["--worker", WAITS, ...BY_CHECKS];

const button = (page, name) => page.getByRole("button", { name, exact: true });
const state = (page, name) => page.locator(`[data-part=goal] .badge.${name}`).waitFor();
const messageBox = (page) => page.getByLabel("Tell the worker");
const goalBox = (page) => page.getByLabel("Set a goal");

async function assertInView(page, locator) {
  const { y, height } = await locator.boundingBox();
  assert.ok(y >= 0 && y + height <= page.viewportSize().height, `${y} to ${y + height} is out of view`);
}

async function assertTyped(box, text) {
  assert.ok(await box.isVisible());
  assert.equal(await box.inputValue(), text);
}

/** The second tap lands on whatever has taken the place of `target`, as soon as `hasChanged` resolves. */
async function doubleTap(page, target, hasChanged) {
  await target.click({ trial: true });
  const { x, y, width, height } = await target.boundingBox();
  await page.mouse.click(x + width / 2, y + height / 2);
  await hasChanged();
  await page.mouse.click(x + width / 2, y + height / 2);
  await page.waitForTimeout(2500);
}

export async function textStaysText({ serve, open, photograph }) {
  const condition = "PLAN.md: כל המשימות של parse() הושלמו היום <b>today</b> <script>alert(1)</script>";
  const worker =
    "cmd:cat > ../prompt; [ $GOALPOST_TURN -lt 3 ] || sleep 300; " +
    "sed -i '0,/\\[ \\] step/s//[x] step/' PLAN.md; echo '<script>alert(1)</script>'";
  const { url } = await serve(["--worker", worker, ...BY_CHECKS]);
  const phone = await open(url);
  await phone.getByText("Every step of the plan is ticked").waitFor();
  await goalBox(phone).fill(condition);
  await button(phone, "Start").click();

  await state(phone, "active");
  const before = await messageBox(phone).boundingBox();
  await phone.getByText("33 → 32 → 31").waitFor();
  assert.deepEqual(await messageBox(phone).boundingBox(), before);

  const desktop = await open(url, { viewport: { width: 1280, height: 800 }, colorScheme: "dark" });
  for (const [name, page] of Object.entries({ phone, desktop })) {
    for (const summary of await page.locator("summary").all()) await summary.click();
    const heading = page.locator("h1 .line");
    assert.equal(await heading.textContent(), condition);
    assert.equal(await heading.getAttribute("dir"), "rtl");
    assert.equal(await heading.locator("bdi").textContent(), "parse()");
    await page.getByText("<img src=x").first().waitFor();
    assert.equal(await page.locator("main :is(b, img, script)").count(), 0);
    assert.equal(await page.locator("article details pre").count(), 31);
    await photograph(page, name);
  }
  for (const [name, next] of Object.entries({ Pause: "paused", Resume: "active", Clear: "cleared" })) {
    await button(phone, name).click();
    await state(phone, next);
  }
}

export async function typedTextStays({ goalpost, serve, open }) {
  const page = await open((await serve()).url);
  await goalBox(page).fill("half a goal");
  await goalpost("run", "the first", "--detach", ...WAITING_WORKER);
  await state(page, "active");
  await messageBox(page).fill("half a message");
  const steps = [
    [() => goalpost("clear"), "cleared"],
    [() => goalpost("run", "the second", "--detach", ...WAITING_WORKER), "active"],
    [() => page.reload(), "active"],
    [() => writeFileSync("../go", ""), "met"],
  ];
  for (const [step, next] of steps) {
    await messageBox(page).blur();
    await step();
    await state(page, next);
    await assertTyped(messageBox(page), "half a message");
    await assertTyped(goalBox(page), "half a goal");
  }
  await page.getByRole("link", { name: "the first" }).click();
  await page.getByText("A past goal").waitFor();
  await goalBox(page).fill("a whole goal");
  await page.goBack();
  await state(page, "met");
  await assertTyped(goalBox(page), "a whole goal");

  await goalpost("run", "the third", "--detach", "--check", "false", "--worker", "cmd:sleep 300", ...BY_CHECKS);
  await state(page, "active");
  const [question] = await Promise.all([page.waitForEvent("dialog"), button(page, "Say").click()]);
  assert.match(question.message(), /another goal/);
}

export async function aLateRefusalKeepsTheText({ serve, open, photograph }) {
  const page = await open((await serve(WAITING_WORKER)).url);
  await goalBox(page).fill("the slow check passes");
  await button(page, "Start").click();
  await button(page, "Cancel").waitFor();
  const refusal = page.getByText("is an error before any work");
  await refusal.waitFor();
  await assertInView(page, refusal);
  await assertTyped(goalBox(page), "the slow check passes");
  assert.doesNotMatch(await page.locator("#pinned").textContent(), /--waive/);
  await photograph(page, "refusal");
  await button(page, "Dismiss").click();
  await refusal.waitFor({ state: "detached" });
  await page.reload();
  assert.equal(await refusal.count(), 0);
  await assertTyped(goalBox(page), "the slow check passes");
}

export async function aDoubleTapActsOnce({ goalpost, serve, open }) {
  const page = await open((await serve()).url);
  await goalpost("run", "the work is done", "--detach", "--worker", "builtin:anthropic:big", ...BY_CHECKS);
  await doubleTap(page, button(page, "Allow once"), () => page.locator(".command", { hasText: "second" }).waitFor());
  assert.deepEqual([existsSync("first"), existsSync("second")], [true, false]);
  await doubleTap(page, button(page, "Pause"), () => button(page, "Resume").waitFor());
  assert.equal(JSON.parse(await goalpost("status", "--json")).state, "paused");
}

export async function aRequestIsPinned({ goalpost, serve, open, photograph }) {
  const page = await open((await serve()).url);
  const flags = ["--detach", "--worktree", "--worker", "builtin:anthropic:big", ...BY_CHECKS];
  await goalpost("run", "a long condition\n".repeat(100), ...flags);
  await state(page, "active");
  await page.locator("[data-part=about]").scrollIntoViewIfNeeded();
  const command = page.locator(".command");
  assert.equal(await command.textContent(), 'touch "first"');
  await assertInView(page, command);
  await assertInView(page, button(page, "Allow once"));
  assert.match(await page.title(), /^needs you/);
  assert.doesNotMatch(await page.locator("body").textContent(), /bytes cut|"command"/);
  await photograph(page, "request");
}

export async function aRestartAsksForTheNewLink({ goalpost, serve, open }) {
  await goalpost("run", "a long condition\n".repeat(100), "--detach", ...WAITING_WORKER);
  const server = await serve();
  const page = await open(server.url);
  await page.locator(".live").waitFor();
  await page.locator("[data-part=about]").scrollIntoViewIfNeeded();
  await server.stop();
  await page.getByText("cannot be reached").waitFor();
  await serve([], server.listen);
  await page.getByText("This link no longer works").waitFor();
  await assertInView(page, page.locator("#offline"));
  assert.equal(await page.locator(".live").isVisible(), false);
}

export async function aPastGoalIsShownWhole({ goalpost, serve, open, photograph }) {
  const [, past] = JSON.parse(await goalpost("list", "--json"));
  const page = await open((await serve()).url, { timezoneId: "Asia/Kathmandu" });
  await page.getByRole("link", { name: past.condition }).click();
  await page.getByText("A past goal").waitFor();
  await page.getByText("1 changed file").click();
  await page.getByText("Each turn").click();
  const text = await page.locator("main").innerText();
  const localTime = new Date(past.started).toLocaleTimeString("en-GB", {
    timeZone: "Asia/Kathmandu",
    timeStyle: "short",
  });
  for (const part of ["Settled by the models", "added steps", "2 turns", `goalpost resume ${past.id}`, localTime]) {
    assert.ok(text.includes(part), `${part} is not in: ${text}`);
  }
  await photograph(page, "past");
  await page.getByRole("link", { name: "Turn 2" }).click();
  assert.deepEqual(await page.locator(".patch .added").allTextContents(), ["+<b>step</b>\n"]);
  await photograph(page, "diff");
}

export async function aNewGoalTakesOverFromAPastOne({ goalpost, serve, open }) {
  const { id } = JSON.parse(await goalpost("status", "--json"));
  const { url } = await serve(WAITING_WORKER);
  const page = await open(url);
  await page.goto(`${url}?goal=${id}`);
  writeFileSync("../slow", "");
  await goalBox(page).fill("the new goal");
  await button(page, "Start").click();
  await button(page, "Cancel").waitFor();
  assert.deepEqual(await page.locator("h1").allTextContents(), ["the new goal"]);
  assert.equal(await button(page, "Say").count(), 0);
  const said = await page.request.post(`${url}do/say`, { form: { goal: id, text: "for the new goal" } });
  assert.equal(said.status(), 422);
  const stale = await page.request.post(`${url}do/cancel`, { form: { shown: "an earlier goal" } });
  assert.equal(stale.status(), 422);
  await button(page, "Cancel").click();
  await state(page, "limit");
  await assertTyped(goalBox(page), "the new goal");

  const elsewhere = goalpost("run", "set from a terminal", "--replace", ...WAITING_WORKER);
  await page.getByRole("heading", { name: "set from a terminal" }).waitFor();
  assert.match(await goalpost("say", "for the new goal", "--json"), /being set/);
  await button(page, "Cancel").click();
  await elsewhere;
  await state(page, "limit");
}

export async function aMessageInTheLastTurnIsTooLate({ goalpost, serve, open }) {
  await goalpost("run", "the work is done", "--detach", "--max-turns", "1", ...WAITING_WORKER);
  const page = await open((await serve()).url);
  await page.getByText("1 turn,").waitFor();
  await messageBox(page).fill("one more thing");
  await button(page, "Say").click();
  await page.getByText("It came too late").waitFor();
  writeFileSync("../go", "");
  await page.getByText("the worker never got this").waitFor();
  await page.locator("blockquote", { hasText: "one more thing" }).waitFor();
  assert.doesNotMatch(readFileSync("../prompt", "utf8"), /one more thing/);
}

export async function aChangeIsApprovedFromTheList({ goalpost, serve, open, photograph }) {
  await goalpost("run", "another goal", "--detach", "--trust", "--check", "test -f done", ...WAITING_WORKER);
  const page = await open((await serve()).url);
  await page.getByRole("link", { name: "A change needs your approval" }).click();
  await page.locator(".patch .added", { hasText: "+total is 5" }).waitFor();
  await page.getByText("The test was wrong.").first().waitFor();
  await photograph(page, "approval");
  await button(page, "Approve").click();
  await state(page, "met");
  await page.getByText("You approved tests: 1 test changed").waitFor();
}

export async function aRaceIsShownSideBySide({ goalpost, serve, open, photograph }) {
  await goalpost("run", "the work is done", "--race", "cmd:echo 1 > done", "--race", "cmd:sleep 60", ...BY_CHECKS);
  const page = await open((await serve()).url);
  const [winner, loser] = await page.locator(".racers a").all();
  assert.match(await winner.innerText(), /winner.*\+1 -0 in 1 file/s);
  assert.match(await loser.innerText(), /cleared/);
  assert.equal((await winner.boundingBox()).y, (await loser.boundingBox()).y);
  await photograph(page, "race");
  await page.getByText("goalpost apply").waitFor();
  await loser.click();
  await page.getByRole("link", { name: "ready to apply" }).waitFor();
}

export async function aWaitShowsItsEnd({ goalpost, serve, open, photograph }) {
  await goalpost("run", "the work is done", "--detach", "--worker", "claude", ...BY_CHECKS);
  const page = await open((await serve()).url);
  const end = await page.locator(".note", { hasText: "usage limit" }).locator("time").getAttribute("datetime");
  assert.equal(end, JSON.parse(await goalpost("status", "--json")).waiting_until);
  await photograph(page, "waiting");
}
