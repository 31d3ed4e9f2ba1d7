// Checks the arguments that go to the host, because the bindings trap on a wrong type.

import { expect } from "./errors.js";

/** @import { Revision } from "./inputs.js" */

/** @param {Revision} at */
export function revision(at = "current") {
  expect(at === "current" || at === "baseline", 'a revision must be "current" or "baseline"', at);
  return at;
}

/** @param {string} path */
export function validPath(path) {
  expect(typeof path === "string" && path.isWellFormed(), "a path must be a well-formed string", path);
  return path;
}

/**
 * A string is iterable too, but is refused, because its characters are never what was meant.
 *
 * @template T
 * @param {string} name
 * @param {Iterable<T>} items
 */
export function listOf(name, items) {
  const isIterable = typeof items === "object" && items !== null && Symbol.iterator in items;
  expect(isIterable, `\`${name}\` must be an array or another iterable`, items);
  return [...items];
}

/**
 * @param {string} name
 * @param {Iterable<string>} items
 */
export function stringsOf(name, items) {
  return listOf(name, items).map((item) => {
    expect(typeof item === "string", `each of \`${name}\` must be a string`, item);
    return item.toWellFormed();
  });
}
