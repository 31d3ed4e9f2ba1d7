// Keeps the page current, and sends its forms. The server draws everything, so no text becomes markup here.

import { localise, morph } from "./display.js";
import { isForAnotherGoal, keepDrafts, putAside, settleSentGoal, takeGoalBack } from "./drafts.js";

const REFRESH_MS = 1000;
const ANSWER_MS = 8000;
/** A tap that comes sooner than this after an action, or after a button has changed, was meant for the old button. */
const HOLD_MS = 1000;
const UNREACHABLE =
  "The server cannot be reached, so this page is out of date. The goal goes on without it. " +
  "If the server has been restarted, open the new link that it printed.";

const OTHER_GOAL = "You began this message for another goal. Send it to the one that is shown now?";

const offline = /** @type {HTMLElement} */ (document.querySelector("#offline"));
const answer = /** @type {HTMLElement} */ (document.querySelector("#answer"));
/** What the server last sent for each part. */
const drawn = new Map([...parts(document)].map(([name, part]) => [name, part.innerHTML]));
let holds = 0;
let latestRefresh = 0;
let hiding = 0;

/** @param {Document} page */
function parts(page) {
  const all = /** @type {NodeListOf<HTMLElement>} */ (page.querySelectorAll("[data-part]"));
  return new Map([...all].map((part) => [part.dataset.part, part]));
}

/** @param {ParentNode} root */
function markButtons(root) {
  for (const button of root.querySelectorAll("button")) button.setAttribute("aria-disabled", String(holds > 0));
}

/** @param {Promise<void>} [work] No button acts until this is over, and for a moment after. */
async function holdButtons(work) {
  holds += 1;
  markButtons(document);
  await work;
  setTimeout(() => {
    holds -= 1;
    markButtons(document);
  }, HOLD_MS);
}

/** @param {Document} page */
function update(page) {
  document.title = page.title;
  const current = parts(document);
  for (const [name, fresh] of parts(page)) {
    const old = current.get(name);
    if (!old || drawn.get(name) === fresh.innerHTML) continue;
    drawn.set(name, fresh.innerHTML);
    if (fresh.querySelector("button")) holdButtons();
    markButtons(fresh);
    localise(fresh);
    morph(old, fresh);
    // A new request must be read from its first line.
    if (name === "request") old.parentElement?.scrollTo(0, 0);
  }
  settleSentGoal();
}

/** Only goalpost's own refusals are for people to read. A tunnel answers with a page of its own. */
function isFromServer(/** @type {Response} */ response) {
  return response.headers.get("content-type")?.startsWith("text/plain") && response.status < 500;
}

async function refresh() {
  const number = ++latestRefresh;
  let problem = UNREACHABLE;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(10 * REFRESH_MS) });
    const text = await response.text();
    if (number !== latestRefresh) return;
    if (response.ok) {
      update(new DOMParser().parseFromString(text, "text/html"));
      problem = "";
    } else if (isFromServer(response)) {
      problem = text;
    }
  } catch {
    if (number !== latestRefresh) return;
  }
  if (offline.textContent !== problem) offline.textContent = problem;
  offline.hidden = !problem;
}

/**
 * @param {string} text
 * @param {boolean} refused A refusal stays until it is tapped.
 */
function tell(text, refused) {
  answer.textContent = text;
  answer.classList.toggle("refusal", refused);
  answer.hidden = !text;
  clearTimeout(hiding);
  if (!refused) hiding = window.setTimeout(() => (answer.hidden = true), ANSWER_MS);
}

/**
 * @param {HTMLFormElement} form
 * @param {string} action
 */
async function send(form, action) {
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  try {
    const response = await fetch(action, { method: "POST", body });
    if (!isFromServer(response)) throw new Error(response.statusText);
    tell(await response.text(), !response.ok);
    if (response.ok) putAside(form, body.get("text") ?? "");
    if (response.ok && action === "do/cancel") takeGoalBack();
    if (response.ok && action === "do/set") {
      history.replaceState(null, "", "./");
      scrollTo(0, 0);
    }
  } catch {
    tell("The server cannot be reached, so that may not have been done.", true);
  }
  await refresh();
}

answer.addEventListener("click", () => (answer.hidden = true));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = /** @type {HTMLButtonElement} */ (event.submitter);
  const question = form.id === "say" && isForAnotherGoal() ? OTHER_GOAL : button.dataset.confirm;
  if (holds > 0 || (question && !confirm(question))) return;
  holdButtons(send(form, button.getAttribute("formaction") ?? form.getAttribute("action") ?? ""));
});

markButtons(document);
localise(document);
keepDrafts();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (!document.hidden) await refresh();
}
