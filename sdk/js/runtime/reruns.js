// Runs a check's commands again, in a scratch copy where some changes are undone.

import { listOf, revision, validPath } from "./arguments.js";
import { RerunFailed, expect } from "./errors.js";
import { outputOf } from "./output.js";
import { decode } from "./text.js";

/** @import { Change, Revision } from "./inputs.js" */
/** @import { Output } from "./output.js" */

/** @typedef {{ start: number, end: number }} Lines As for `slice`: they count from 0, and `end` is not included. */
/** @typedef {{ baseline: Lines, current: Lines }} Hunk Lines of the baseline, and the ones that replaced them. */

/**
 * A change to take back for one rerun.
 *
 * @typedef {object} Undo
 * @property {string} path
 * @property {Iterable<number>} [hunks] Positions in the result of `hunks`. Without them, the whole file is undone.
 */

/**
 * These cover every changed file, whatever `files` grants, but no ignored one. No secret is read.
 * Naming a path that is not among the changes ends the check as an error.
 */
export class Reruns {
  #reruns;
  #commands;

  /**
   * @param {typeof import("goalpost:check/reruns@0.1.1")} reruns
   * @param {typeof import("goalpost:check/commands@0.1.1")} commands
   */
  constructor(reruns, commands) {
    this.#reruns = reruns;
    this.#commands = commands;
  }

  /**
   * Lists the changes that can be undone. Each of them is also an `Undo` of its whole file.
   *
   * @returns {Change[]}
   */
  changes() {
    return this.#reruns.changes();
  }

  /**
   * Returns one side of a change, or undefined if that side is missing or is over 8 MiB.
   *
   * @param {string} path
   * @param {Revision} [at]
   * @returns {Uint8Array | undefined}
   */
  bytes(path, at) {
    return this.#reruns.read(revision(at), validPath(path));
  }

  /**
   * Reads one side of a change, and decodes it with `text.decode`.
   *
   * @param {string} path
   * @param {Revision} [at]
   */
  text(path, at) {
    const bytes = this.bytes(path, at);
    return bytes && decode(bytes);
  }

  /**
   * Returns the hunks in order. A link, or a file that was added or removed or is over 8 MiB, has none.
   *
   * @param {string} path
   * @returns {Hunk[]}
   */
  hunks(path) {
    const hunks = this.#reruns.hunks(validPath(path));
    return hunks.map(({ baseline, current }) => ({ baseline: linesOf(baseline), current: linesOf(current) }));
  }

  /**
   * Runs the check's commands with `undone` taken back. A check may do this 8 times.
   * Throws `RerunFailed` if one of them does not run to its end.
   *
   * @param {Iterable<Undo>} [undone]
   * @returns {Output[]}
   */
  run(undone = []) {
    const checked = listOf("undone", undone).map(validUndo);
    try {
      return this.#reruns.run(checked).map((output) => outputOf(output, this.#commands));
    } catch (error) {
      // The bindings run in another realm, so what they throw is no `instanceof Error` here.
      const { payload } = Object(error);
      throw typeof payload === "string" ? new RerunFailed(payload) : error;
    }
  }
}

/** @param {import("goalpost:check/reruns@0.1.1").Lines} lines */
function linesOf({ start, count }) {
  return { start, end: start + count };
}

/** @param {Undo} undo */
function validUndo(undo) {
  expect(typeof undo === "object" && undo !== null, "each change to undo must be `{ path, hunks }`", undo);
  const hunks = undo.hunks === undefined ? undefined : Uint32Array.from(listOf("hunks", undo.hunks), validPosition);
  return { path: validPath(undo.path), hunks };
}

/** @param {number} position */
function validPosition(position) {
  const fits = Number.isInteger(position) && position >= 0 && position < 2 ** 32;
  expect(fits, "a hunk must be named by its position, from 0", position);
  return position;
}
