// Cases expect these very lines and columns. It is a second file so that bundling is tested too.

import { Finding, NoAnswer, Report } from "#goalpost";

/** @type {(depth: number) => number} */
const recurse = (depth) => recurse(depth + 1) + 1;

/** @type {Record<string, (inputs: any) => any>} */
export const mistakes = {
  "type-error": (inputs) => inputs.json("absent.json").version,
  // jco rewrites a file that has such a regex, and the places in it must survive that.
  "unicode-regex": () => Report.passIf(/^\p{Lu}$/u.test("É"), "É is upper case"),
  "no-answer"() {
    throw new NoAnswer("the tracker is down");
  },
  "thrown-string"() {
    throw "oops";
  },
  "surrogate-error"() {
    throw new RangeError("half of \ud83d");
  },
  recursion: () => recurse(0),
  "callback-recursion": function descend() {
    return "a".replace(/a/, () => JSON.stringify({ toJSON: descend }));
  },
  "returns-undefined"() {},
  "returns-true": () => true,
  "returns-lookalike": () => ({ status: "pass", summary: "", metrics: [], findings: [] }),
  async: async () => Report.pass("too late"),
  "bad-line": () => new Finding("here").at("a.txt", 1.5),
  "bad-finding": (inputs) => Report.expectNone("paths", [inputs.paths()]),
  "bad-metric": () => Report.pass("").metric("ratio", 0 / 0),
  "truthy-condition": (inputs) => Report.passIf(inputs.paths(), ""),
  "bad-revision": (inputs) => inputs.files("yesterday"),
  "bad-json": (inputs) => inputs.json("a.txt"),
  "no-command": (inputs) => inputs.commands(),
  "bad-undo": (inputs) => inputs.reruns().run(["a.txt"]),
  "bad-hunk": (inputs) => inputs.reruns().run([{ path: "a.txt", hunks: [-1] }]),
  "failed-rerun": (inputs) => inputs.reruns().run(),
  "bad-subjects": (inputs) => inputs.offerApproval("test_total", []),
};
