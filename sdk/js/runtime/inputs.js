// The inputs that a check can read: files, changes, command output and scanned facts.

/// <reference path="./bindings.d.ts" />

import { revision, stringsOf, validPath } from "./arguments.js";
import { NoAnswer } from "./errors.js";
import { outputOf, parseJson } from "./output.js";
import { Reruns } from "./reruns.js";
import { decode } from "./text.js";

/** @import { Output } from "./output.js" */

/** @typedef {"baseline" | "current"} Revision `baseline` is the moment the goal was set. */
/** @typedef {{ path: string, size: number }} File */
/** @typedef {{ path: string, kind: "added" | "modified" | "removed" }} Change */

/**
 * The granted files and the output of the check's commands. Lists are sorted by path or name.
 * Reading a path that is not granted ends the check as an error.
 *
 * @template Fact
 */
export class Inputs {
  #workspace;
  #commands;
  #approval;
  #reruns;
  /** @type {Partial<Record<Revision, Set<string>>>} */
  #paths = {};

  /**
   * @param {object} imports
   * @param {typeof import("goalpost:check/workspace@0.1.1")} imports.workspace
   * @param {typeof import("goalpost:check/commands@0.1.1")} imports.commands
   * @param {typeof import("goalpost:check/approval@0.1.1")} imports.approval
   * @param {typeof import("goalpost:check/reruns@0.1.1")} [imports.reruns] Only for a check that needs them.
   */
  constructor({ workspace, commands, approval, reruns }) {
    this.#workspace = workspace;
    this.#commands = commands;
    this.#approval = approval;
    this.#reruns = reruns && new Reruns(reruns, commands);
  }

  /**
   * @param {Revision} [at]
   * @returns {File[]}
   */
  files(at) {
    return this.#workspace.files(revision(at)).map(({ path, size }) => ({ path, size: Number(size) }));
  }

  /** @param {Revision} [at] */
  paths(at) {
    return [...this.#pathsAt(revision(at))];
  }

  /**
   * Returns whether there is a file at `path`. A path that is not granted ends the check as an error.
   *
   * @param {string} path
   * @param {Revision} [at]
   */
  exists(path, at) {
    return this.#pathsAt(revision(at)).has(validPath(path)) || this.bytes(path, at) !== undefined;
  }

  /**
   * Returns a file's content, or undefined if there is no such file at that revision. So do `text` and `json`.
   *
   * @param {string} path
   * @param {Revision} [at]
   * @returns {Uint8Array | undefined}
   */
  bytes(path, at) {
    return this.#workspace.read(revision(at), validPath(path));
  }

  /**
   * Reads a file, and decodes it with `text.decode`.
   *
   * @param {string} path
   * @param {Revision} [at]
   */
  text(path, at) {
    const bytes = this.bytes(path, at);
    return bytes && decode(bytes);
  }

  /**
   * @param {string} path
   * @param {Revision} [at]
   */
  json(path, at) {
    const text = this.text(path, at);
    return text === undefined ? undefined : parseJson(text, path);
  }

  /**
   * Lists the files whose content or mode differs from the baseline.
   *
   * @returns {Change[]}
   */
  changes() {
    return this.#workspace.changes();
  }

  /**
   * Lists the result of the check's `scan` for each granted file.
   *
   * @param {Revision} [at]
   * @returns {{ path: string, value: Fact }[]}
   */
  facts(at) {
    return this.#workspace.facts(revision(at)).map(({ path, value }) => ({ path, value: JSON.parse(value) }));
  }

  /**
   * Returns the commands' output, or undefined if they did not run to their end at that revision.
   *
   * @param {Revision} [at]
   * @returns {Output[] | undefined}
   */
  outputs(at) {
    return this.#commands.outputs(revision(at))?.map((output) => outputOf(output, this.#commands));
  }

  /** Returns the current output of the check's commands. Throws `NoAnswer` if the check has none. */
  commands() {
    const outputs = this.outputs();
    if (!outputs?.length) throw new NoAnswer("this check needs a `run` command");
    return outputs;
  }

  /** Returns the check's `files` globs. */
  globs() {
    return this.#workspace.globs();
  }

  /** Gives the changed files, and runs the commands again. The check must have `needs: ["reruns"]`. */
  reruns() {
    if (!this.#reruns) throw new TypeError('there are no reruns without `needs: ["reruns"]`');
    return this.#reruns;
  }

  /** Returns the globs of `--allow-tests`. Tests of these names or paths may change or go. */
  allowedTests() {
    return this.#approval.allowedTests();
  }

  /**
   * Says that the user may approve the failure that this check is about to report. Call it only if every reason for
   * the failure is a change that could be the very task. An approval lasts while both lists, and the files' content,
   * stay the same.
   *
   * @param {Iterable<string>} subjects They name those reasons in a way that stays the same from run to run.
   * @param {Iterable<string>} paths The changed files to show.
   */
  offerApproval(subjects, paths) {
    this.#approval.offer(stringsOf("subjects", subjects), stringsOf("paths", paths));
  }

  /** @param {Revision} at */
  #pathsAt(at) {
    this.#paths[at] ??= new Set(this.#workspace.files(at).map((file) => file.path));
    return this.#paths[at];
  }
}
