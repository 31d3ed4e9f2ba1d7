//! Reads a linter's output, and checks its errors and warnings against limits.

mod formats;
mod pairing;
mod problem;
mod rules;

use goalpost_sdk::{Check, Inputs, Locator, Output, Report, Result, Revision, export};
use schemars::JsonSchema;
use serde::Deserialize;

pub struct LintCount;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// The most errors allowed. The default is 0, or no limit under no-increase.
    max_errors: Option<usize>,
    /// The most warnings allowed. The default is no limit.
    max_warnings: Option<usize>,
    /// Whether errors and warnings must each be at most the baseline's.
    no_increase: bool,
}

impl Check for LintCount {
    type Options = Options;
    // The files are needed to resolve the linter's paths, and to recognise a line that has only
    // moved.
    const FILES: &[&str] = &["**"];
    const NEEDS_RUN: bool = true;
    // With this, `--since` runs the command on the baseline too.
    const NEEDS_RERUNS: bool = true;

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        let read = |outputs: &[Output], at| {
            formats::read_all(
                outputs,
                &Locator::new(inputs.files(at).iter().map(|file| &*file.path)),
            )
        };
        let now = read(&inputs.commands()?, Revision::Current);
        let baseline = inputs
            .outputs(Revision::Baseline)
            .map(|outputs| read(&outputs, Revision::Baseline));
        Ok(rules::check(options, baseline, &now, inputs))
    }
}

export!(LintCount);
