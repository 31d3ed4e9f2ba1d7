// The command prints the queue as JSON. Have it list every open ticket: one that it leaves out cannot be seen.

import { BadOption, Finding, NoAnswer, Report, defineCheck, option, text } from "#goalpost";

/** @param {string} path */
const keysOf = (path) => path.split(".").filter(Boolean);

/**
 * Follows a dotted path. A list on the way gives a list, so `labels.name` is the name of each label.
 *
 * @param {any} value
 * @param {string} path
 * @returns {unknown}
 */
function pick(value, path) {
  return keysOf(path).reduce((at, key) => (Array.isArray(at) ? at.flatMap((each) => each?.[key]) : at?.[key]), value);
}

export default defineCheck({
  run: "gh issue list --state open --limit 1000 --json number,title,state,labels",
  needs: ["run"],

  options: {
    tickets: option.string("The dotted path to the list of tickets, when it is not the whole JSON.").default(""),
    id: option.string("The path to a ticket's number or key.").default("number"),
    title: option.string("The path to a ticket's title.").default("title"),
    state: option.string("The path to a ticket's state, or to several, as in `labels.name`.").default("state"),
    done: option.list(option.string(), "The states of a ticket that has left the queue.").default(["CLOSED"]),
    draining: option.list(option.string(), "The states that a ticket leaves by itself, such as merging.").default([]),
  },

  validate({ done, draining }) {
    const both = draining.find((state) => done.includes(state));
    if (both !== undefined) throw new BadOption("draining", `"${both}" is also in \`done\``);
  },

  check(options, inputs) {
    /** @type {Finding[]} */
    const open = [];
    /** @type {Finding[]} */
    const draining = [];

    for (const output of inputs.commands()) {
      if (output.exitCode !== 0) {
        throw new NoAnswer(`${output.label} exited with ${output.exitCode}\n${output.stderr.tail()}`.trim());
      }
      // `pick` would not do here, because it would take an empty list anywhere on the path for an empty queue.
      const tickets = keysOf(options.tickets).reduce((at, key) => at?.[key], output.stdout.json());
      if (!Array.isArray(tickets) || tickets.some(Array.isArray)) {
        throw new NoAnswer(`${output.label} printed no list of tickets: set \`tickets\` to where it is in the JSON`);
      }
      for (const ticket of tickets) {
        const states = [pick(ticket, options.state)].flat();
        if (!states.every((state) => typeof state === "string")) {
          throw new NoAnswer(
            `a ticket has no text at \`${options.state}\`: ${text.excerpt(JSON.stringify(ticket), 200)}`,
          );
        }
        if (states.some((state) => options.done.includes(state))) continue;

        const name = [pick(ticket, options.id), pick(ticket, options.title)].join(" ").trim();
        const queue = states.some((state) => options.draining.includes(state)) ? draining : open;
        queue.push(new Finding(`${name} (${states.join(", ") || "no state"})`));
      }
    }

    const status = open.length > 0 ? "fail" : draining.length > 0 ? "pending" : "pass";
    return new Report(status, `tickets that need work: ${open.length}, draining: ${draining.length}`)
      .metric("count", open.length)
      .metric("draining", draining.length)
      .findings(open.length > 0 ? open : draining);
  },
});
