// Keeps the page current, and sends its forms. The server draws everything, so no text becomes markup here.

const REFRESH_MS = 1000;
const ANSWER_MS = 4000;

const offline = /** @type {HTMLElement} */ (document.querySelector("#offline"));
const answer = /** @type {HTMLElement} */ (document.querySelector("#answer"));
/** What the server last sent for each part. One that has not changed is left alone, with whatever is typed in it. */
const drawn = new Map(parts(document).map((part) => [part.dataset.part, part.innerHTML]));
let hiding = 0;

/** @param {Document} page */
function parts(page) {
  return [...page.querySelectorAll("section")];
}

/** @param {Document} page */
function update(page) {
  document.title = page.title;
  parts(document).forEach((old, place) => {
    const fresh = parts(page)[place];
    if (!fresh || drawn.get(old.dataset.part) === fresh.innerHTML) return;
    drawn.set(old.dataset.part, fresh.innerHTML);
    const open = [...old.querySelectorAll("details")].filter((details) => details.open).map((one) => one.dataset.name);
    old.replaceChildren(...fresh.cloneNode(true).childNodes);
    for (const details of old.querySelectorAll("details")) details.open = open.includes(details.dataset.name);
  });
}

async function refresh() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(10 * REFRESH_MS) });
    if (response.ok) update(new DOMParser().parseFromString(await response.text(), "text/html"));
    offline.hidden = response.ok;
  } catch {
    offline.hidden = false;
  }
}

/**
 * @param {string} text
 * @param {boolean} refused A refusal stays until it is tapped.
 */
function tell(text, refused) {
  answer.textContent = text;
  answer.classList.toggle("refused", refused);
  answer.hidden = false;
  clearTimeout(hiding);
  if (!refused) hiding = window.setTimeout(() => (answer.hidden = true), ANSWER_MS);
}

answer.addEventListener("click", () => (answer.hidden = true));

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = /** @type {HTMLButtonElement} */ (event.submitter);
  if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  button.disabled = true;
  try {
    const response = await fetch(button.getAttribute("formaction") ?? form.action, { method: "POST", body });
    tell(await response.text(), !response.ok);
    if (response.ok) form.reset();
  } catch {
    tell("The server cannot be reached, so that may not have been done.", true);
  }
  button.disabled = false;
  await refresh();
});

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (!document.hidden) await refresh();
}
