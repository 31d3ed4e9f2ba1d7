//! Reads test results, and notices tests that fail, vanish or become skipped.

mod formats;
mod load_failures;
mod name_globs;
mod pairing;
mod results;
mod rules;
mod stack_trace;

use goalpost_sdk::{Check, Inputs, Report, Result, Revision, export};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::name_globs::NameGlobs;

pub struct TestCount;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Expect {
    #[default]
    AllPass,
    NoRegressions,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// all-pass (the default), or no-regressions, which allows the failures that the baseline had.
    expect: Expect,
    /// Globs of the tests to look at. The default is all of them.
    only: NameGlobs,
    /// Globs of the tests to leave out.
    ignore: NameGlobs,
    /// Globs of tests that must exist and pass.
    must_pass: NameGlobs,
    /// Globs of tests that may vanish or become skipped.
    allow_removed: NameGlobs,
    /// The fewest tests that may pass.
    min_passed: usize,
}

impl Check for TestCount {
    type Options = Options;
    const NEEDS_RUN: bool = true;

    fn validate(options: &Options) -> Result<()> {
        options.ignore.refuse_only_exclusions("ignore")?;
        options
            .allow_removed
            .refuse_only_exclusions("allow-removed")
    }

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        let now = formats::read_all(&inputs.commands()?);
        let baseline = formats::read_all(&inputs.outputs(Revision::Baseline).unwrap_or_default());
        Ok(rules::check(options, &baseline, &now))
    }
}

export!(TestCount);
