// Validates a plugin's definition of its check, and implements each of the component's exports from it.

import { NoAnswer, describeValue, expect } from "./errors.js";
import { Option, parseOptions, schemaOf } from "./options.js";
import { Report } from "./report.js";

/** @import { Inputs } from "./inputs.js" */
/** @import { Declared, Values } from "./options.js" */

/**
 * A pure function from options and inputs to a report. None of its functions may be async.
 *
 * @template {Declared} [Options=Declared]
 * @template [Fact=unknown]
 * @typedef {object} Check
 * @property {string[]} [files] The globs to grant when the config names none.
 * @property {string} [run] The command to suggest.
 * @property {("run" | "reruns")[]} [needs] With "run", a check that has no `run` is bad config. With "reruns", it may
 *   use `inputs.reruns()`, and the user is told so when asked for trust.
 * @property {Options} [options] The check's `with` table. The field `maxLines` is the key `max-lines`.
 * @property {(options: Values<Options>) => void} [validate] Throws `BadOption` to refuse what the types allow.
 * @property {(options: Values<Options>, path: string, content: Uint8Array) => Fact | null | undefined} [scan]
 *   Per-file work, which the host runs in parallel and caches. A fact must survive JSON. No fact is the cheapest
 *   answer, so return nothing for the commonest kind of file. Define it above `check`, and `inputs.facts()` is typed.
 * @property {(options: Values<Options>, inputs: Inputs<Fact>) => Report} check
 *   An exception says that there is no answer. Work that is not done yet is a failing report.
 */

const FIELDS = ["files", "run", "needs", "options", "validate", "scan", "check"];

/**
 * Makes the default export of `check.js`. A mistake in the definition fails the build.
 *
 * @template {Declared} [Options={}]
 * @template [Fact=never]
 * @param {Check<Options, Fact>} definition
 * @returns {Check<Options, Fact>}
 */
export function defineCheck(definition) {
  expect(typeof definition?.check === "function", "`check` must be a function", definition?.check);
  const { files = [], run = "", needs = [], options = {} } = definition;
  for (const field of Object.keys(definition)) {
    expect(FIELDS.includes(field), `a check's fields are ${FIELDS.join(", ")}`, field);
  }
  expect(Array.isArray(files) && files.every((glob) => typeof glob === "string"), "`files` must list globs", files);
  expect(typeof run === "string", "`run` must be a string", run);
  expect(Array.isArray(needs), "`needs` must be an array", needs);
  for (const need of needs) expect(need === "run" || need === "reruns", 'a need must be "run" or "reruns"', need);
  for (const [field, declared] of Object.entries(options)) {
    expect(declared instanceof Option, `\`options.${field}\` must be made by \`option\``, declared);
  }
  return definition;
}

/**
 * @param {Check} check
 * @param {{ name: string, version: string, description: string }} about
 */
export function manifest({ files = [], run, needs, options = {} }, about) {
  return JSON.stringify({ ...about, files, run, needs, options: schemaOf(options) });
}

/**
 * @param {Check} check
 * @param {string} json
 */
export function validOptions(check, json) {
  const options = parseOptions(check.options ?? {}, json);
  const returned = synchronous("validate", check.validate?.(options));
  // Ignoring a returned `false` or message would accept options that the author meant to refuse.
  expect(returned === undefined, "`validate` must throw a BadOption or return nothing", returned);
  return options;
}

/**
 * @param {Check} check
 * @param {Values<Declared>} options
 * @param {Inputs<unknown>} inputs
 */
export function reportOf(check, options, inputs) {
  const report = synchronous("check", check.check(options, inputs));
  expect(report instanceof Report, "`check` must return a Report", report);
  return report.toJSON();
}

/**
 * @param {Check} check
 * @param {Values<Declared>} options
 * @param {string} path
 * @param {Uint8Array} content
 */
export function encodedFact(check, options, path, content) {
  if (!check.scan) throw new NoAnswer("`inputs.facts()` needs the check to have a `scan`");
  const fact = synchronous("scan", check.scan(options, path, content));
  return fact === undefined || fact === null ? undefined : JSON.stringify(fact, rejectLossyValue);
}

/**
 * Throws for a value that JSON would change. A Set becomes `{}` and NaN becomes `null`, which a check would take for
 * "nothing found".
 *
 * @param {string} _key
 * @param {unknown} value
 */
function rejectLossyValue(_key, value) {
  const survives =
    typeof value === "object"
      ? value === null || Array.isArray(value) || Object.prototype.toString.call(value) === "[object Object]"
      : value === undefined || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  if (!survives) throw new TypeError(`a fact must survive JSON, and ${describeValue(value)} does not`);
  return value;
}

/**
 * @template T
 * @param {string} name
 * @param {T} returned
 */
function synchronous(name, returned) {
  if (!(returned instanceof Promise)) return returned;
  returned.catch(() => {});
  throw new TypeError(`\`${name}\` must not be async: every input is there without waiting`);
}
