// The errors that a plugin throws on purpose, and the type checks on what it passes to the SDK.

import { excerpt } from "./text.js";

/** Ends the check as an error. The user sees only the message, whereas other errors also show their location. */
export class NoAnswer extends Error {
  name = "NoAnswer";
}

/** Refuses the value of an option. */
export class BadOption extends NoAnswer {
  name = "BadOption";

  /**
   * @param {string} key As it is spelt in the config. It comes first, because that is how the host finds its line.
   * @param {string} reason
   */
  constructor(key, reason) {
    super(`\`${key}\`: ${reason}`);
  }
}

/** A command of a rerun did not run to its end. The message says why. */
export class RerunFailed extends NoAnswer {
  name = "RerunFailed";
}

/**
 * Throws unless `holds`. A wrong type that reached the bindings would trap, with no message or location.
 *
 * @param {boolean} holds
 * @param {string} rule
 * @param {unknown} value
 * @returns {asserts holds}
 */
export function expect(holds, rule, value) {
  if (!holds) throw new TypeError(`${rule}, not ${describeValue(value)}`);
}

/** @param {unknown} value */
export function describeValue(value) {
  if (typeof value === "string") return JSON.stringify(excerpt(value, 200));
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  const kind = value.constructor?.name || "Object";
  return `${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}`;
}
