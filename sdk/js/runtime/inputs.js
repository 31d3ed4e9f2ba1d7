// The inputs that a check can read: files, changes, command output and scanned facts.

/// <reference path="./bindings.d.ts" />

import { NoAnswer, expect } from "./errors.js";
import { Blob, Output, parseJson } from "./output.js";
import { decode } from "./text.js";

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
  /** @type {Partial<Record<Revision, Set<string>>>} */
  #paths = {};

  /**
   * @param {typeof import("goalpost:check/workspace@0.1.0")} workspace
   * @param {typeof import("goalpost:check/commands@0.1.0")} commands
   */
  constructor(workspace, commands) {
    this.#workspace = workspace;
    this.#commands = commands;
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
    return this.#commands.outputs(revision(at))?.map(({ name, exitCode, stdout, stderr, reports }) => {
      const files = reports.map(({ path, content }) => ({ path, content: this.#blob(content, path) }));
      const of = Output.label(name);
      return new Output(
        name,
        exitCode,
        this.#blob(stdout, `stdout of ${of}`),
        this.#blob(stderr, `stderr of ${of}`),
        files,
      );
    });
  }

  /** Returns the current output of the check's commands. Throws `NoAnswer` if the check has none. */
  commands() {
    const outputs = this.outputs();
    if (!outputs?.length) throw new NoAnswer("this check needs a `run` command");
    return outputs;
  }

  /** @param {Revision} at */
  #pathsAt(at) {
    this.#paths[at] ??= new Set(this.#workspace.files(at).map((file) => file.path));
    return this.#paths[at];
  }

  /**
   * @param {{ id: number, size: bigint }} blob
   * @param {string} label
   */
  #blob({ id, size }, label) {
    return new Blob(label, Number(size), (offset, length) => this.#commands.read(id, BigInt(offset), length));
  }
}

/** @param {Revision} at */
function revision(at = "current") {
  expect(at === "current" || at === "baseline", 'a revision must be "current" or "baseline"', at);
  return at;
}

/** @param {string} path */
function validPath(path) {
  expect(typeof path === "string" && path.isWellFormed(), "a path must be a well-formed string", path);
  return path;
}
