// The report that a check returns. Values are checked as they come in, while the author's line is still on the stack.

import { expect } from "./errors.js";

/** This keeps a report within the host's size limit. */
const MAX_FINDINGS = 200;

/** @typedef {"pass" | "fail" | "pending"} Status */

/** One thing that a worker should know or fix. */
export class Finding {
  #message;
  /** @type {string | undefined} */
  #path;
  /** @type {number | undefined} */
  #line;

  /** @param {string} message */
  constructor(message) {
    this.#message = wellFormed("a finding's message", message);
  }

  /**
   * @param {string} path
   * @param {number} [line] Counts from 1. Tools print 0 for "no line", and it means that here too.
   */
  at(path, line = 0) {
    expect(Number.isInteger(line) && line >= 0 && line < 2 ** 32, "a finding's line must be a line number", line);
    this.#path = wellFormed("a finding's path", path);
    this.#line = line || undefined;
    return this;
  }

  toJSON() {
    return { message: this.#message, path: this.#path, line: this.#line };
  }
}

/** Keep timings out of the summary and the metrics: the host compares them to notice a stall. */
export class Report {
  #status;
  #summary;
  /** @type {Map<string, number>} */
  #metrics = new Map();
  /** @type {Finding[]} */
  #findings = [];

  /**
   * @param {Status} status
   * @param {string} summary
   */
  constructor(status, summary) {
    expect(["pass", "fail", "pending"].includes(status), 'a status must be "pass", "fail" or "pending"', status);
    this.#status = status;
    this.#summary = wellFormed("a summary", summary);
  }

  /** @param {string} summary */
  static pass(summary) {
    return new Report("pass", summary);
  }

  /** @param {string} summary */
  static fail(summary) {
    return new Report("fail", summary);
  }

  /**
   * The answer waits on something outside, such as a CI run.
   *
   * @param {string} summary
   */
  static pending(summary) {
    return new Report("pending", summary);
  }

  /**
   * @param {boolean} holds A value that is merely truthy, such as an empty array, is refused.
   * @param {string} summary
   */
  static passIf(holds, summary) {
    expect(typeof holds === "boolean", "a condition must be true or false", holds);
    return new Report(holds ? "pass" : "fail", summary);
  }

  /**
   * Passes when there are no findings. The metric `count` counts them.
   *
   * @param {string} what Names the findings, in the plural.
   * @param {Iterable<Finding>} findings
   */
  static expectNone(what, findings) {
    const { kept, count } = capped(findings);
    const report = Report.passIf(count === 0, `${wellFormed("what is counted", what)}: ${count}`);
    report.#findings = kept;
    return report.metric("count", count);
  }

  /**
   * @param {string} name
   * @param {number} value
   */
  metric(name, value) {
    const key = wellFormed("a metric's name", name);
    expect(!this.#metrics.has(key), "a metric must have a new name", name);
    expect(Number.isFinite(value), `the metric \`${key}\` must be a finite number`, value);
    this.#metrics.set(key, value);
    return this;
  }

  /**
   * Adds the first 200 findings, and says how many more there were. Put the most important first.
   *
   * @param {Iterable<Finding>} findings
   */
  findings(findings) {
    this.#findings.push(...capped(findings).kept);
    return this;
  }

  toJSON() {
    return {
      status: this.#status,
      summary: this.#summary,
      metrics: Array.from(this.#metrics, ([name, value]) => ({ name, value })),
      findings: this.#findings.map((finding) => finding.toJSON()),
    };
  }
}

/** @param {Iterable<Finding>} findings */
function capped(findings) {
  const iterable = typeof findings === "object" && findings !== null && Symbol.iterator in findings;
  expect(iterable, "findings must be an array or another iterable", findings);
  const kept = [];
  let count = 0;
  for (const finding of findings) {
    expect(finding instanceof Finding, "each finding must be a Finding", finding);
    count++;
    if (count <= MAX_FINDINGS) kept.push(finding);
  }
  if (count > MAX_FINDINGS) kept.push(new Finding(`and ${count - MAX_FINDINGS} more`));
  return { kept, count };
}

/**
 * Replaces lone surrogates with U+FFFD, so that a string in which `slice` cut an emoji does not fail the check.
 *
 * @param {string} what
 * @param {string} text
 */
function wellFormed(what, text) {
  expect(typeof text === "string", `${what} must be a string`, text);
  return text.toWellFormed();
}
