// Declares options. One declaration gives the JSON Schema, the parser of the `with` table, and the editor's types.

import { BadOption, NoAnswer, expect } from "./errors.js";
import { PathGlobs } from "./globs.js";
import { closest } from "./spelling.js";

/** @typedef {Record<string, Option<any, any>>} Declared */
/**
 * @template {Declared} Options
 * @typedef {{ [Field in keyof Options]: ReturnType<Options[Field]["parse"]> }} Values
 */

/**
 * An option is required until it is given a default or made optional.
 *
 * @template Value What the check gets.
 * @template [Written=Value] What the config holds.
 */
export class Option {
  /**
   * @param {Record<string, unknown>} schema
   * @param {(written: unknown) => Value} parse Throws the reason for a refusal.
   */
  constructor(schema, parse, required = true) {
    this.schema = schema;
    this.parse = parse;
    this.required = required;
  }

  /**
   * @param {Written} fallback As it would be written in the config.
   * @returns {Option<Value, Written>}
   */
  default(fallback) {
    // A default that the option refuses fails the build.
    this.parse(fallback);
    return new Option({ ...this.schema, default: fallback }, (written) => this.parse(written ?? fallback), false);
  }

  /** @returns {Option<Value | undefined, Written>} */
  optional() {
    const parse = (/** @type {unknown} */ written) => (written === undefined ? undefined : this.parse(written));
    return new Option(this.schema, parse, false);
  }
}

/** The types of options. Give each a description, except the items of a list. */
export const option = {
  /** @type {(description?: string) => Option<boolean>} */
  boolean: (description) => typed({ type: "boolean", description }, "a boolean", (value) => typeof value === "boolean"),

  /** @type {(description?: string) => Option<number>} */
  integer: (description) => typed({ type: "integer", description }, "an integer", Number.isSafeInteger),

  /** @type {(description?: string) => Option<number>} */
  number: (description) => typed({ type: "number", description }, "a number", Number.isFinite),

  /** @type {(description?: string) => Option<string>} */
  string: (description) => typed({ type: "string", description }, "a string", (value) => typeof value === "string"),

  /**
   * Compiled when the options are read. As in grep, `^` and `$` match at every line.
   *
   * @param {string} [description]
   * @returns {Option<RegExp, string>}
   */
  regex(description) {
    const source = option.string(description);
    return new Option(source.schema, (written) => new RegExp(source.parse(written), "m"));
  },

  /**
   * Globs of workspace paths, which mean what they mean in a check's `files`.
   *
   * @param {string} [description]
   * @returns {Option<PathGlobs, string[]>}
   */
  pathGlobs(description) {
    const patterns = option.list(option.string(), description);
    return new Option(patterns.schema, (written) => new PathGlobs(patterns.parse(written)));
  },

  /**
   * @template {string} const Variant
   * @param {readonly Variant[]} variants
   * @param {string} [description]
   * @returns {Option<Variant>}
   */
  enum(variants, description) {
    expect(Array.isArray(variants), "an enum's variants must be an array", variants);
    const name = option.string(description);
    return new Option({ ...name.schema, enum: variants }, (written) => {
      const variant = /** @type {Variant} */ (name.parse(written));
      if (variants.includes(variant)) return variant;
      throw new TypeError(`unknown variant \`${variant}\`, expected one of \`${variants.join("`, `")}\``);
    });
  },

  /**
   * @template Value, Written
   * @param {Option<Value, Written>} item
   * @param {string} [description]
   * @returns {Option<Value[], Written[]>}
   */
  list(item, description) {
    expect(item instanceof Option, "a list's item must be an option such as `option.string()`", item);
    /** @type {Option<unknown[]>} */
    const items = typed({ type: "array", description, items: item.schema }, "a list", Array.isArray);
    return new Option(items.schema, (written) => items.parse(written).map((each) => item.parse(each)));
  },
};

/**
 * @template Value
 * @param {Record<string, unknown>} schema
 * @param {string} expected
 * @param {(written: unknown) => boolean} accepts
 * @returns {Option<Value>}
 */
function typed(schema, expected, accepts) {
  const { description = "" } = schema;
  expect(typeof description === "string", "an option's description must be a string", description);
  return new Option(schema, (written) => {
    if (accepts(written)) return /** @type {Value} */ (written);
    throw new TypeError(`invalid type: ${typeOf(written)}, expected ${expected}`);
  });
}

/** @param {unknown} written */
function typeOf(written) {
  if (typeof written === "string") return `string ${JSON.stringify(written)}`;
  if (typeof written === "number") return `${Number.isInteger(written) ? "integer" : "floating point"} \`${written}\``;
  if (typeof written === "boolean") return `boolean \`${written}\``;
  if (written === null || typeof written !== "object") return String(written);
  return Array.isArray(written) ? "list" : "table";
}

/** @param {Declared} options */
function entriesOf(options) {
  return Object.entries(options).map(([field, declared]) => {
    return { field, key: field.replace(/([a-z\d])([A-Z])/g, "$1-$2").toLowerCase(), declared };
  });
}

/** @param {Declared} options */
export function schemaOf(options) {
  const entries = entriesOf(options);
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(({ key, declared }) => [key, declared.schema])),
    required: entries.filter(({ declared }) => declared.required).map(({ key }) => key),
    additionalProperties: false,
  };
}

/**
 * @param {Declared} options
 * @param {string} json
 * @returns {Values<Declared>}
 */
export function parseOptions(options, json) {
  const table = JSON.parse(json);
  if (typeOf(table) !== "table") throw new NoAnswer("`with` must be a table");
  const written = new Map(Object.entries(table));
  const entries = entriesOf(options);
  const known = entries.map(({ key }) => key);
  const unknown = [...written.keys()].find((key) => !known.includes(key));
  if (unknown !== undefined) throw new NoAnswer(`unknown option \`${unknown}\`: ${hint(unknown, known)}`);

  const values = entries.map(({ field, key, declared }) => {
    if (declared.required && !written.has(key)) throw new NoAnswer(`missing field \`${key}\``);
    try {
      return [field, declared.parse(written.get(key))];
    } catch (error) {
      throw new BadOption(key, /** @type {Error} */ (error).message);
    }
  });
  return Object.fromEntries(values);
}

/**
 * @param {string} unknown
 * @param {string[]} known
 */
function hint(unknown, known) {
  if (known.length === 0) return "this plugin takes no options";
  const meant = closest(unknown, known);
  return meant ? `did you mean \`${meant}\`?` : `the options are ${known.join(", ")}`;
}
