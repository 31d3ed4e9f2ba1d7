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

use goalpost_sdk::{Check, Inputs, PathGlobs, Report, Result, Revision, export};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::name_globs::NameGlobs;
use crate::results::RunError;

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

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum ByExitCode {
    #[default]
    Never,
    IfUnreadable,
    Always,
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
    /// With always, each command is one test, which passes if it exits with 0. if-unreadable does
    /// that if the commands succeeded at the baseline and their results could not be read.
    by_exit_code: ByExitCode,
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
        let earlier = inputs.outputs(Revision::Baseline).unwrap_or_default();
        let mut baseline = formats::read_all(&earlier);
        let by_exit_code = match options.by_exit_code {
            ByExitCode::Never => false,
            ByExitCode::IfUnreadable => {
                earlier.iter().all(|output| output.exit_code == 0)
                    && (baseline.had_error(RunError::UnknownFormat)
                        || baseline.had_error(RunError::Incomplete))
            }
            ByExitCode::Always => true,
        };
        if by_exit_code {
            baseline = formats::read_exit_codes(&earlier);
        }
        let mut now = formats::read_like(&baseline, &outputs);
        if now.had_error(RunError::UnknownFormat) {
            outputs
                .iter()
                .try_for_each(formats::ensure_runner_is_installed)?;
        }
        if options.expect == Expect::NoRegressions && !baseline.tests.is_empty() {
            now.excuse_errors_of(&baseline);
        }
        rules::check(options, inputs, &baseline, &now)
    }
}

export!(TestCount);
