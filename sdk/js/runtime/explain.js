// Turns whatever was thrown into the one line that the user sees.

import { NoAnswer, describeValue } from "./errors.js";

/**
 * Maps each line and column of the bundle to a location in the author's files. `bundle.config.js` fills it in.
 *
 * @type {import("./bundle.config.js").Locations}
 */
const LOCATIONS = JSON.parse("GOALPOST_LOCATIONS");

/** @param {unknown} thrown */
export function explain(thrown) {
  try {
    return formatError(thrown).toWellFormed();
  } catch {
    return "the plugin threw a value that cannot be shown";
  }
}

/** @param {unknown} thrown */
function formatError(thrown) {
  if (thrown instanceof NoAnswer) return thrown.message;
  if (thrown instanceof Error) {
    const location = locationOf(thrown.stack ?? "");
    return `${thrown.name}: ${thrown.message}${location ? ` (${location})` : ""}`;
  }
  const shown = typeof thrown === "object" ? JSON.stringify(thrown) : describeValue(thrown);
  return `the plugin threw ${shown}; throw an Error to see where`;
}

/**
 * Returns the location of the innermost frame that is in the author's code.
 *
 * @param {string} stack
 */
function locationOf(stack) {
  for (const [, line, column] of stack.matchAll(/[@/]entry\.js:(\d+):(\d+)$/gm)) {
    const tokens = LOCATIONS[line];
    if (tokens) return (tokens.findLast(([start]) => start <= Number(column)) ?? tokens[0])[1];
  }
  return undefined;
}
