// Globs of workspace paths. The SDK can rely on no npm package, so they are translated to regexes here.

import { NoAnswer, expect } from "./errors.js";

const MAX_BRACES = 10;
// A token is an escaped character, a whole class, a run of stars, or any other character.
const TOKEN = /\\.|\[(?:[!^]|(?![!^]))(?:\\.|[^\\])(?:\\.|[^\\\]])*\]|\*+|./gs;
const CLASS_MEMBER = /\\?(.)(?:-\\?(.))?/gs;
const WINDOWS_SEPARATOR = /\\(\*\*|[A-Za-z0-9\u0080-\uffff])/;

/**
 * Globs that mean what they mean in a check's `files`. An empty list matches nothing.
 *
 * Such an option usually excuses what it matches, so a list of `!` globs alone is refused: it would excuse everything
 * else without saying so.
 */
export class PathGlobs {
  #included;
  #excluded;

  /** @param {string[]} patterns */
  constructor(patterns) {
    expect(Array.isArray(patterns), "`PathGlobs` takes a list of globs", patterns);
    this.patterns = patterns;
    const trimmed = patterns.map((pattern) => pattern.trim());
    this.#included = trimmed.filter((pattern) => !pattern.startsWith("!")).map(compile);
    this.#excluded = trimmed.filter((pattern) => pattern.startsWith("!")).map((each) => compile(each.slice(1).trim()));
    if (this.#excluded.length > 0 && this.#included.length === 0) {
      throw new NoAnswer(
        "a `!` glob only narrows the others, and there are none; add the paths to match, or `**` for all",
      );
    }
  }

  /** @param {string} path */
  matches(path) {
    const subject = `${asBytes(path)}/`;
    return this.#included.some((glob) => glob.test(subject)) && !this.#excluded.some((glob) => glob.test(subject));
  }
}

/**
 * Returns a string with one character for each UTF-8 byte, because the host matches bytes, as git does.
 *
 * @param {string} text
 */
function asBytes(text) {
  return String.fromCharCode(...new TextEncoder().encode(text));
}

/**
 * Returns a regex for the start of a path with `/` appended, so a folder matches everything in it.
 *
 * @param {string} written
 */
function compile(written) {
  const pattern = normalise(written);
  const isAtEveryDepth = !pattern.includes("/") && /[*?]/.test(pattern);
  const glob = asBytes(isAtEveryDepth ? `**/${pattern}` : pattern);
  const variants = [tokenise(glob)];
  validate(pattern, variants[0]);
  // A folder name such as `app/[id]` looks like a character class, so the glob is also tried as literal text.
  if (glob.includes("[") && !glob.includes("\\")) variants.push(tokenise(glob.replaceAll("[", "\\[")));
  return new RegExp(`^(?:${variants.flatMap(expandBraces).map(translate).join("|")})`);
}

/** @param {string} glob */
function tokenise(glob) {
  return Array.from(glob.matchAll(TOKEN), ([token]) => token);
}

/** @param {string} pattern */
function normalise(pattern) {
  const parts = pattern.split("/").filter((part) => part !== "" && part !== ".");
  if (pattern === "") throw new NoAnswer("a glob is empty; write a path from the workspace's root, like `src/**`");
  if (/^[/~]/.test(pattern) || parts.includes("..")) {
    throw globError(pattern, "is not inside the workspace; write it from the workspace's root, like `src/**`");
  }
  if (WINDOWS_SEPARATOR.test(pattern)) throw globError(pattern, "has a backslash; separate folders with `/`");
  return parts.join("/") || "**";
}

/**
 * @param {string} pattern
 * @param {string[]} tokens
 */
function validate(pattern, tokens) {
  let depth = 0;
  for (const token of tokens) {
    if (token === "{") depth++;
    if (token === "}" && depth > 0) depth--;
  }
  if (tokens.includes("[")) throw globError(pattern, "has a `[` with no `]`; write `\\[` for the character itself");
  if (tokens.includes("\\")) throw globError(pattern, "has a backslash; separate folders with `/`");
  if (tokens.filter((token) => token === "{").length > MAX_BRACES) {
    throw globError(pattern, `has more than ${MAX_BRACES} pairs of braces; split it into several globs`);
  }
  if (depth > 0) throw globError(pattern, "has a `{` with no `}`; write `\\{` for the character itself");
}

/**
 * @param {string} pattern
 * @param {string} problem
 */
function globError(pattern, problem) {
  return new NoAnswer(`\`${pattern}\` ${problem}`);
}

/**
 * @param {string[]} tokens
 * @returns {string[][]}
 */
function expandBraces(tokens) {
  // The last brace to open is an innermost one, so it is expanded first.
  const start = tokens.lastIndexOf("{");
  if (start < 0) return [tokens];
  const end = tokens.indexOf("}", start);
  if (end < 0) return [];
  const choices = split(tokens.slice(start + 1, end), ",");
  return choices.flatMap((choice) => expandBraces([...tokens.slice(0, start), ...choice, ...tokens.slice(end + 1)]));
}

/**
 * @param {string[]} tokens
 * @param {string} separator
 */
function split(tokens, separator) {
  /** @type {string[][]} */
  const parts = [[]];
  for (const token of tokens) {
    if (token === separator) parts.push([]);
    else parts[parts.length - 1].push(token);
  }
  return parts;
}

/** @param {string[]} tokens */
function translate(tokens) {
  const translateName = (/** @type {string[]} */ name) =>
    name.length === 1 && name[0] === "**" ? "(?:[^/]+/)*" : `${name.map(translateToken).join("")}/`;
  return split(tokens, "/").map(translateName).join("");
}

/** @param {string} token */
function translateToken(token) {
  if (token.startsWith("*")) return "[^/]*";
  if (token === "?") return "[^/]";
  if (!token.startsWith("[")) return escapeByte(token.slice(-1));
  const isNegated = "!^".includes(token[1]);
  const members = token.slice(isNegated ? 2 : 1, -1).matchAll(CLASS_MEMBER);
  const ranges = Array.from(members, ([, low, high = low]) =>
    low <= high ? `${escapeByte(low)}-${escapeByte(high)}` : "",
  );
  return `(?!/)[${isNegated ? "^" : ""}${ranges.join("")}]`;
}

/** @param {string} byte */
function escapeByte(byte) {
  return `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`;
}
