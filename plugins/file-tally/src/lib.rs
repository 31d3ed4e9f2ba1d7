//! Counts files, lines, words or matches, and checks the count against limits.

mod count;
mod limits;
mod options;
mod prefilter;
mod totals;

use goalpost_sdk::{Check, Inputs, Report, Result, Scan, export};

use crate::{count::Content, options::Options};

pub struct FileTally;

impl Check for FileTally {
    type Options = Options;
    const FILES: &[&str] = &["**"];

    fn validate(options: &Options) -> Result<()> {
        options.validate()
    }

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        limits::check(options, inputs)
    }
}

impl Scan for FileTally {
    type Fact = Content;

    fn scan(options: &Options, _path: &str, content: &[u8]) -> Result<Option<Content>> {
        Ok(count::scan(options, content))
    }
}

export!(FileTally, scan);
