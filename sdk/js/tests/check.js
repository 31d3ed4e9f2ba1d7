import { BadOption, Finding, Report, RerunFailed, defineCheck, option, text } from "#goalpost";

import { mistakes } from "./mistakes.js";

/** @import { Inputs, Output } from "#goalpost" */

/** @param {Record<string, unknown>} values */
function show(values) {
  const findings = Object.entries(values).map(([name, value]) => new Finding(`${name}: ${JSON.stringify(value)}`));
  return Report.pass("shown").findings(findings);
}

/** @param {Output} output */
function contents({ label, exitCode, stdout, reports }) {
  const json = reports.map(({ path, content }) => [path, content.json()]);
  return { label, exitCode, size: stdout.size, text: stdout.text(), json };
}

/** @type {Record<string, (inputs: Inputs) => Report>} */
const features = {
  files: (inputs) =>
    show({
      files: inputs.files(),
      before: inputs.paths("baseline"),
      changes: inputs.changes(),
      exists: [inputs.exists("gone.json"), inputs.exists("gone.json", "baseline")],
      bytes: [...(inputs.bytes("crlf.txt") ?? [])],
      texts: inputs.paths().map((path) => inputs.text(path)),
      json: [inputs.json("gone.json"), inputs.json("gone.json", "baseline")],
    }),
  outputs: (inputs) =>
    show({ now: inputs.commands().map(contents), before: inputs.outputs("baseline")?.map(contents) }).findings(
      inputs.commands().flatMap((output) => output.tails()),
    ),
  stream(inputs) {
    const [{ stdout }] = inputs.commands();
    let count = 0;
    let longest = 0;
    for (const line of stdout.lines()) {
      count++;
      if (line.length > longest) longest = line.length;
    }
    return show({ count, longest, tail: stdout.tail() });
  },
  facts: (inputs) => show({ now: inputs.facts(), before: inputs.facts("baseline") }),
  report() {
    console.log("printing does not trap");
    return Report.pending(`${text.counted(2, "match")} ${text.excerpt(" 😀😀😀 ", 2)} ${"😀".slice(0, 1)}`)
      .metric("ratio", 0.5)
      .findings([new Finding("on a line").at("a.txt", 3), new Finding("on no line").at("a.txt", 0)]);
  },
  reruns(inputs) {
    const reruns = inputs.reruns();
    const report = show({
      globs: inputs.globs(),
      granted: inputs.paths(),
      changes: reruns.changes().map((change) => ({ ...change, hunks: reruns.hunks(change.path) })),
      texts: [reruns.text("test.txt", "baseline"), reruns.text("test.txt")],
      sizes: [reruns.bytes("added.txt", "baseline")?.length, reruns.bytes("added.txt")?.length],
      outputs: reruns.run([{ path: "test.txt", hunks: [1] }, { path: "added.txt" }]).map(contents),
    });
    try {
      reruns.run();
    } catch (error) {
      if (!(error instanceof RerunFailed)) throw error;
      report.findings([new Finding(error.message)]);
    }
    return report;
  },
  approval(inputs) {
    const paths = inputs.changes().map((change) => change.path);
    inputs.offerApproval(new Set(["test_total"]), paths);
    return Report.fail(`allowed: ${JSON.stringify(inputs.allowedTests())}`);
  },
  cap() {
    const many = Array.from({ length: 203 }, (_, i) => new Finding(`number ${i + 1}`));
    const { findings, ...rest } = Report.expectNone("things", many).toJSON();
    return show({ rest, kept: findings.length, last: findings.slice(-2) });
  },
};

export default defineCheck({
  files: ["**"],
  needs: ["reruns"],

  options: {
    feature: option.string("What to exercise."),
    dryRun: option.boolean("A boolean.").default(false),
    maxCount: option.integer("An integer, which `validate` wants positive.").default(3),
    ratio: option.number("A number.").optional(),
    levels: option.list(option.enum(["low", "high"]), "A list of an enum.").default(["low"]),
    pattern: option.regex("What `scan` looks for.").default("^TODO"),
  },

  validate({ maxCount }) {
    if (maxCount < 1) throw new BadOption("max-count", "must be at least 1");
  },

  scan({ feature, pattern }, path, content) {
    if (feature === "scan-throws") throw new Error(`cannot scan ${path}`);
    if (feature === "scan-loses") return { seen: new Set([path]) };
    const found = pattern.exec(text.decode(content));
    return found && { offset: found.index };
  },

  check(options, inputs) {
    const { feature } = options;
    if (feature === "options") return show({ options: { ...options, pattern: String(options.pattern) } });
    if (feature.startsWith("scan-")) return features.facts(inputs);
    return (features[feature] ?? mistakes[feature])(inputs);
  },
});
