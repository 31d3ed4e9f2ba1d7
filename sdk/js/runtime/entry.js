// Joins the project's check.js to the component's imports and exports.

import about from "goalpost:about";
import * as approval from "goalpost:check/approval@0.1.1";
import * as commands from "goalpost:check/commands@0.1.1";
import * as reruns from "goalpost:check/reruns@0.1.1";
import * as workspace from "goalpost:check/workspace@0.1.1";

import { defineCheck, encodedFact, manifest, reportOf, validOptions } from "./check.js";
import { NoAnswer } from "./errors.js";
import { explain } from "./explain.js";
import { Inputs } from "./inputs.js";

/**
 * The bindings turn a thrown string into `Err`, and trap on anything else.
 *
 * @template T
 * @param {() => T} work
 */
function runExport(work) {
  try {
    return work();
  } catch (thrown) {
    throw explain(thrown);
  }
}

// This runs during the build. The import is dynamic so that an error at the top of check.js gets a location too.
const check = await import("goalpost:project/check.js")
  .then(({ default: definition }) => {
    if (!definition) throw new NoAnswer("check.js needs `export default defineCheck({ ... })`");
    return defineCheck(definition);
  })
  .catch((thrown) => Promise.reject(explain(thrown)));

const imports = { workspace, commands, approval, reruns: check.needs?.includes("reruns") ? reruns : undefined };

export const checker = {
  describe: () => manifest(check, about),
  /** @param {string} json */
  validate: (json) => runExport(() => void validOptions(check, json)),
  /** @param {string} json */
  check: (json) => runExport(() => reportOf(check, validOptions(check, json), new Inputs(imports))),
};

/**
 * The host passes the same options in every call to a scanning instance, so they are parsed once for many files.
 *
 * @type {ReturnType<typeof validOptions> | undefined}
 */
let scanOptions;

export const scanner = {
  /** @type {(json: string, path: string, content: Uint8Array) => string | undefined} */
  scan: (json, path, content) =>
    runExport(() => {
      scanOptions ??= validOptions(check, json);
      return encodedFact(check, scanOptions, path, content);
    }),
};
