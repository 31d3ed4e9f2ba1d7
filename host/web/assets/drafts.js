// Keeps what is typed in the text boxes through a reload, and gives a refused goal's text back.

import { directionOf } from "./display.js";

/** A box is known by the ID of its form. */
const boxes = new Map([...document.querySelectorAll("textarea")].map((box) => [box.form?.id ?? "", box]));

/** A browser may forbid storage, and the page still works without it. */
const storage = (() => {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
})();

/** @param {string} id */
function save(id) {
  const box = /** @type {HTMLTextAreaElement} */ (boxes.get(id));
  box.dir = directionOf(box.value);
  storage?.setItem(id, box.value);
}

/** The goal that a message would go to now. */
function addressee() {
  return document.querySelector("#say [name=goal]")?.getAttribute("value") ?? "";
}

/** Whether the message was begun while the page showed another goal. */
export function isForAnotherGoal() {
  return (storage?.getItem("addressee") || addressee()) !== addressee();
}

export function keepDrafts() {
  for (const [id, box] of boxes) {
    box.value ||= storage?.getItem(id) ?? "";
    box.addEventListener("input", () => {
      if (id === "say" && !storage?.getItem(id)) storage?.setItem("addressee", addressee());
      save(id);
    });
    // The Back button may bring a page back as it was left, while its drafts have moved on.
    addEventListener("pageshow", (event) => {
      if (event.persisted) box.value = storage?.getItem(id) ?? box.value;
    });
    save(id);
  }
  settleSentGoal();
}

/**
 * Empties the box of a form that was sent, unless more has been typed in it since.
 *
 * @param {HTMLFormElement} form
 * @param {string} sent
 */
export function putAside(form, sent) {
  const box = boxes.get(form.id);
  if (box?.value !== sent.replaceAll("\r\n", "\n")) return;
  if (form.id === "set") storage?.setItem("sent goal", box.value);
  box.value = "";
  box.blur();
  save(form.id);
}

/** Puts the goal that was sent from this tab back in its box. */
export function takeGoalBack() {
  const box = boxes.get("set");
  const sent = storage?.getItem("sent goal");
  if (!box || !sent) return;
  box.value = box.value ? `${sent}\n${box.value}` : sent;
  storage?.removeItem("sent goal");
  save("set");
}

/** The text of a goal that was sent comes back if that was refused, and is forgotten once it has been set. */
export function settleSentGoal() {
  if (document.querySelector("#refused-goal")) takeGoalBack();
  else if (!document.querySelector("#starting")) storage?.removeItem("sent goal");
}
