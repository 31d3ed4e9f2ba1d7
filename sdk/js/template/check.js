import { Finding, Report, defineCheck, option, text } from "#goalpost";

export default defineCheck({
  files: ["src/**"],

  options: {
    maxLines: option.integer("The most lines that a file may have.").default(400),
  },

  check({ maxLines }, inputs) {
    const findings = [];
    for (const path of inputs.paths()) {
      const lines = text.lines(inputs.text(path) ?? "").length;
      if (lines > maxLines) {
        findings.push(new Finding(`${lines} lines, and the limit is ${maxLines}`).at(path));
      }
    }
    return Report.expectNone("files that are too long", findings);
  },
});
