// What a command produced, which may be far larger than a plugin's memory.

import { NoAnswer } from "./errors.js";
import { Finding } from "./report.js";
import { encodingOf, plain } from "./text.js";

const CHUNK_BYTES = 64 << 10;
const MAX_LINE_LENGTH = 8 << 20;
const TAIL_BYTES = 1500;

export class Output {
  /**
   * @param {string} name
   * @param {number} exitCode
   * @param {Blob} stdout
   * @param {Blob} stderr
   * @param {{ path: string, content: Blob }[]} reports
   */
  constructor(name, exitCode, stdout, stderr, reports) {
    /** The key in the `run` table; empty for a single command. */
    this.name = name;
    /** The name by which messages refer to this command. */
    this.label = Output.label(name);
    /** 128 + N when signal N ended the command. */
    this.exitCode = exitCode;
    this.stdout = stdout;
    this.stderr = stderr;
    /** The report files that this run wrote. A path is relative to the workspace, or under `$GOALPOST_OUT/`. */
    this.reports = reports;
  }

  /** @param {string} name */
  static label(name) {
    return name === "" ? "the command" : `\`${name}\``;
  }

  /** Returns the end of stdout and of stderr, as findings. */
  tails() {
    return Object.entries({ stdout: this.stdout.tail(), stderr: this.stderr.tail() })
      .filter(([, tail]) => tail !== "")
      .map(([stream, tail]) => new Finding(`${stream} of ${this.label}:\n${tail}`));
  }
}

/** Bytes that the host holds, fetched as they are read. */
export class Blob {
  #label;
  #fetch;

  /**
   * @param {string} label
   * @param {number} size
   * @param {(offset: number, length: number) => Uint8Array} fetch
   */
  constructor(label, size, fetch) {
    this.#label = label;
    this.#fetch = fetch;
    /** In bytes. */
    this.size = size;
  }

  /** Streams the bytes as they are. */
  *chunks() {
    for (let offset = 0; offset < this.size; offset += CHUNK_BYTES) yield this.#fetch(offset, CHUNK_BYTES);
  }

  /**
   * Streams lines, without their endings or colour codes. A line is cut at 8 Mi characters.
   *
   * @returns {Generator<string, void>}
   */
  *lines() {
    let unfinished = "";
    for (const piece of this.#decoded()) {
      const lines = piece.split("\n");
      lines[0] = unfinished + lines[0].slice(0, MAX_LINE_LENGTH - unfinished.length);
      unfinished = lines.pop() ?? "";
      // The engine has no JIT, so it is faster to search each piece once than to search each line.
      const mayNeedCleaning = piece.includes("\r") || piece.includes("\x1b");
      for (let i = 0; i < lines.length; i++) yield mayNeedCleaning || i === 0 ? clean(lines[i]) : lines[i];
    }
    if (unfinished !== "") yield clean(unfinished);
  }

  /** Returns all of `lines` at once. Use it only for output that is known to be small. */
  text() {
    return Array.from(this.lines(), (line) => `${line}\n`).join("");
  }

  json() {
    return parseJson([...this.#decoded()].join(""), this.#label);
  }

  /** Returns the last lines as plain text, after `...` if there was more. It reads nothing before them. */
  tail() {
    const from = Math.max(0, this.size - TAIL_BYTES);
    // The offset is even, so that it does not split a UTF-16 code unit.
    const start = from - (from % 2);
    const decoded = this.#decoder().decode(this.#fetch(start, TAIL_BYTES + 1));
    const tail = plain(decoded.replaceAll("\r\n", "\n")).trimEnd();
    return start === 0 ? tail.replace(/^\n+/, "") : `...\n${tail.slice(tail.indexOf("\n") + 1)}`;
  }

  #decoder() {
    return new TextDecoder(encodingOf(this.#fetch(0, 2)));
  }

  *#decoded() {
    const decoder = this.#decoder();
    for (const chunk of this.chunks()) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  }
}

/**
 * Wraps a command's output as the bindings give it.
 *
 * @param {import("goalpost:check/commands@0.1.1").Output} output
 * @param {typeof import("goalpost:check/commands@0.1.1")} commands
 */
export function outputOf({ name, exitCode, stdout, stderr, reports }, commands) {
  /** @type {(blob: typeof stdout, label: string) => Blob} */
  const blobOf = ({ id, size }, label) =>
    new Blob(label, Number(size), (offset, length) => commands.read(id, BigInt(offset), length));
  const files = reports.map(({ path, content }) => ({ path, content: blobOf(content, path) }));
  const of = Output.label(name);
  return new Output(name, exitCode, blobOf(stdout, `stdout of ${of}`), blobOf(stderr, `stderr of ${of}`), files);
}

/** @param {string} line */
function clean(line) {
  let end = line.length;
  while (line[end - 1] === "\r") end--;
  return plain(line.slice(0, end));
}

/**
 * Bad JSON is the input's fault, so the error names the input and not a line of the plugin.
 *
 * @param {string} text
 * @param {string} source
 * @returns {any}
 */
export function parseJson(text, source) {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new NoAnswer(`cannot read ${source}: ${error.message.replace("JSON.parse: ", "")}`, { cause: error });
  }
}
