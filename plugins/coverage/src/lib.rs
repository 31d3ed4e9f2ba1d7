//! Reads coverage reports, and checks the percentage of covered lines against limits.

mod formats;
mod measure;
mod merge;
mod path_mapping;
mod rules;
mod scope;
mod unmeasured;

use goalpost_sdk::{Check, Inputs, Report, Result, ensure, export};
use schemars::JsonSchema;
use serde::Deserialize;

pub struct Coverage;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// The lowest percentage of lines that may be covered, from 0 to 100.
    min: Option<f64>,
    /// Whether the percentage must be at least the baseline's.
    no_decrease: bool,
}

impl Check for Coverage {
    type Options = Options;
    const FILES: &[&str] = &["**"];
    const NEEDS_RUN: bool = true;
    // With this, `--since` runs the command on the baseline too.
    const NEEDS_RERUNS: bool = true;

    fn validate(options: &Options) -> Result<()> {
        ensure!(
            options.min.is_none_or(|min| (0.0..=100.0).contains(&min)),
            "`min` is a percentage, from 0 to 100"
        );
        Ok(())
    }

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        rules::check(options, inputs)
    }
}

export!(Coverage);
