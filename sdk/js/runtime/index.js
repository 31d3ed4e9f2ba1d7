// What a plugin imports as "#goalpost".

export { defineCheck } from "./check.js";
export { BadOption, NoAnswer, RerunFailed } from "./errors.js";
export { PathGlobs } from "./globs.js";
export { option } from "./options.js";
export { Finding, Report } from "./report.js";
export * as text from "./text.js";

/**
 * @template [Fact=unknown]
 * @typedef {import("./inputs.js").Inputs<Fact>} Inputs
 */
/** @typedef {import("./inputs.js").Revision} Revision */
/** @typedef {import("./reruns.js").Reruns} Reruns */
/** @typedef {import("./reruns.js").Hunk} Hunk */
/** @typedef {import("./reruns.js").Undo} Undo */
/** @typedef {import("./output.js").Output} Output */
/** @typedef {import("./output.js").Blob} Blob */
