// From whatever was thrown to the one line that the user sees.

import { NoAnswer, describeValue } from "./errors.js";

/**
 * Places in the author's files, by line and then column of the bundle. `bundle.config.js` fills it in.
 *
 * @type {import("./bundle.config.js").Places}
 */
const PLACES = JSON.parse("GOALPOST_PLACES");

/** @param {unknown} thrown */
export function explain(thrown) {
  try {
    return wording(thrown).toWellFormed();
  } catch {
    return "the plugin threw a value that cannot be shown";
  }
}

/** @param {unknown} thrown */
function wording(thrown) {
  if (thrown instanceof NoAnswer) return thrown.message;
  if (thrown instanceof Error) {
    const place = placeOf(thrown.stack ?? "");
    return `${thrown.name}: ${thrown.message}${place ? ` (${place})` : ""}`;
  }
  const shown = typeof thrown === "object" ? JSON.stringify(thrown) : describeValue(thrown);
  return `the plugin threw ${shown}; throw an Error to see where`;
}

/**
 * The innermost frame that is in the author's code.
 *
 * @param {string} stack
 */
function placeOf(stack) {
  for (const [, line, column] of stack.matchAll(/[@/]entry\.js:(\d+):(\d+)$/gm)) {
    const tokens = PLACES[line];
    if (tokens) return (tokens.findLast(([start]) => start <= Number(column)) ?? tokens[0])[1];
  }
  return undefined;
}
