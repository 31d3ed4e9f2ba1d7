//! Judges a command by its exit code and its output.

mod benchmark;
mod json;
mod search;

use goalpost_sdk::Revision;
use goalpost_sdk::{Check, Inputs, Output, Pattern, Report, Result, Status, export};
use schemars::JsonSchema;
use serde::Deserialize;

/// The exit code that means "pending". It is `EX_TEMPFAIL` in sysexits.h.
const TRY_AGAIN_LATER: i32 = 75;

pub struct Command;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// A regex that stdout must match.
    stdout: Option<Pattern>,
    /// A JSON pointer into stdout, such as "/queue/open". "" is the whole document.
    json: Option<String>,
    /// What the value at the pointer must be.
    equals: Option<serde_json::Value>,
    /// The least that the number, or the length of the array, may be.
    min: Option<f64>,
    /// The most that the number, or the length of the array, may be.
    max: Option<f64>,
    /// The least that the number may be, as a multiple of the baseline's.
    min_ratio: Option<f64>,
    /// The most that the number may be, as a multiple of the baseline's. 0.5 is half.
    max_ratio: Option<f64>,
    /// Run the command this many times, and take the median number. With a ratio, the default is 3.
    samples: Option<u32>,
}

struct CommandResult<'a> {
    output: &'a Output,
    status: Status,
    summary: String,
    number: Option<f64>,
}

impl Check for Command {
    type Options = Options;
    const NEEDS_RUN: bool = true;

    fn validate(options: &Options) -> Result<()> {
        benchmark::validate(options)?;
        json::validate(options)
    }

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        let outputs = inputs.commands()?;
        if benchmark::is_wanted(options) {
            return benchmark::check(options, &outputs, inputs.outputs(Revision::Baseline));
        }
        let mut results: Vec<_> = outputs
            .iter()
            .map(|output| check_run(options, output))
            .collect();
        results.sort_by_key(|command| match command.status {
            Status::Fail => 0,
            Status::Pending => 1,
            Status::Pass => 2,
        });
        let worst = &results[0];
        let summaries: Vec<_> = results
            .iter()
            .map(|command| command.summary.as_str())
            .collect();
        let report = Report::new(worst.status, summaries.join("; "))
            .metric("exit-code", worst.output.exit_code)
            .findings(results.iter().flat_map(|command| command.output.tails()));
        Ok(match worst.number {
            Some(number) => report.metric("value", number),
            None => report,
        })
    }
}

fn check_run<'a>(options: &Options, output: &'a Output) -> CommandResult<'a> {
    let mut clauses = vec![format!(
        "{} exited with {}",
        output.label(),
        output.exit_code
    )];
    let mut number = None;
    let status = match output.exit_code {
        0 => {
            let mut holds = true;
            if let Some(pattern) = &options.stdout {
                holds = search::is_match(pattern, &output.stdout);
                let verb = if holds { "matches" } else { "does not match" };
                clauses.push(format!("stdout {verb} `{}`", pattern.as_str()));
            }
            if let Some(pointer) = &options.json {
                let checked = json::check(options, pointer, &output.stdout);
                holds &= checked.holds;
                number = checked.number;
                clauses.push(checked.summary);
            }
            Status::pass_if(holds)
        }
        TRY_AGAIN_LATER => {
            clauses.push("which means not yet".to_owned());
            Status::Pending
        }
        _ => Status::Fail,
    };
    CommandResult {
        output,
        status,
        summary: clauses.join(", "),
        number,
    }
}

export!(Command);
