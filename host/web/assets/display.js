// What only the browser can do for the text that the server drew: the reader's time zone, and each line's direction.

const RIGHT_TO_LEFT = /[\p{Script=Hebrew}\p{Script=Arabic}]/u;
/** Hebrew about code is full of Latin names, so fewer than half of its words may be Hebrew. */
const MIN_RIGHT_TO_LEFT_SHARE = 0.4;

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * The browser's own `dir="auto"` goes by the first letter alone.
 *
 * @param {string} text
 */
export function directionOf(text) {
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word));
  const share = words.filter((word) => RIGHT_TO_LEFT.test(word)).length / words.length;
  return RIGHT_TO_LEFT.test(words[0] ?? "") || share >= MIN_RIGHT_TO_LEFT_SHARE ? "rtl" : "ltr";
}

/**
 * In a line that runs right to left, `parse()` would be drawn as `()parse`.
 *
 * @param {ChildNode} node
 */
function isolateCalls(node) {
  if (!(node instanceof Text)) return;
  const isolated = (/** @type {string} */ call) => Object.assign(document.createElement("bdi"), { textContent: call });
  node.replaceWith(
    ...node.data.split(/([A-Za-z_][\w.:]*\(\))/).map((piece, place) => (place % 2 ? isolated(piece) : piece)),
  );
}

/** @param {ParentNode} root */
export function localise(root) {
  for (const line of root.querySelectorAll("[data-prose]")) {
    const direction = directionOf(line.textContent);
    line.setAttribute("dir", direction);
    if (direction === "rtl") [...line.childNodes].forEach(isolateCalls);
  }
  for (const time of root.querySelectorAll("time")) time.textContent = dates.format(new Date(time.dateTime));
}

/**
 * Makes `old` look like `fresh`, and replaces as little as it can. So a tap, a selection and an open list all survive.
 *
 * @param {Element} old
 * @param {Element} fresh
 */
export function morph(old, fresh) {
  const open = [...old.querySelectorAll("details")].filter((list) => list.open).map((list) => list.dataset.name);
  for (const list of fresh.querySelectorAll("details")) list.open = open.includes(list.dataset.name);
  patch(old, fresh);
}

/**
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.cloneNode().isEqualNode(fresh.cloneNode())) {
    old.replaceWith(fresh);
  } else if (old.childNodes.length === fresh.childNodes.length) {
    const children = [...fresh.childNodes];
    [...old.childNodes].forEach((child, place) => patch(child, children[place]));
  } else {
    /** @type {Element} */ (old).replaceChildren(...fresh.childNodes);
  }
}
