//! Reads test results, and notices tests that fail, vanish or become skipped.

mod allowed;
mod flaky;
mod formats;
mod load_failures;
mod name_globs;
mod original;
mod pairing;
mod results;
mod rules;
mod stack_trace;
mod test_side;

use goalpost_sdk::{Check, Inputs, Output, PathGlobs, Report, Result, Revision, export};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::name_globs::NameGlobs;
use crate::results::{Results, RunError};

pub struct TestCount;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Expect {
    #[default]
    AllPass,
    NoRegressions,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum OriginalTests {
    #[default]
    Review,
    MustPass,
    Off,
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
    /// When tests change, the originals run on the new code. With review (the default), one that
    /// failed must now pass. With must-pass, all must. off runs none.
    original_tests: OriginalTests,
    /// Globs of more files that belong to the tests, such as expected output with an unusual name.
    test_files: PathGlobs,
    /// Globs of files that are code, although their names make them look like tests.
    source_files: PathGlobs,
    /// Count each command as one test, which passes if it exits with 0. This is for a command that
    /// gives no results, such as `make test`.
    by_exit_code: bool,
}

impl Options {
    fn results_in(&self, outputs: &[Output]) -> Results {
        if self.by_exit_code {
            formats::read_exit_codes(outputs)
        } else {
            formats::read_all(outputs)
        }
    }
}

impl Check for TestCount {
    type Options = Options;
    const NEEDS_RUN: bool = true;
    const NEEDS_RERUNS: bool = true;

    fn validate(options: &Options) -> Result<()> {
        options.ignore.refuse_only_exclusions("ignore")?;
        options
            .allow_removed
            .refuse_only_exclusions("allow-removed")
    }

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        let outputs = inputs.commands()?;
        let mut now = options.results_in(&outputs);
        if now.had_error(RunError::UnknownFormat) {
            outputs
                .iter()
                .try_for_each(formats::ensure_runner_is_installed)?;
        }
        let baseline = options.results_in(&inputs.outputs(Revision::Baseline).unwrap_or_default());
        if options.expect == Expect::NoRegressions && !baseline.tests.is_empty() {
            now.excuse_errors_of(&baseline);
        }
        rules::check(options, inputs, &baseline, &now)
    }
}

export!(TestCount);
