//! Reads the output of `RSpec`'s `--format json`.

use serde::Deserialize;

use super::{Document, LossyString};
use crate::{
    formats::TOTALS_DISAGREE,
    results::{Outcome, Results, SourceLocation, Test},
    stack_trace,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Summary {
    example_count: usize,
    errors_outside_of_examples_count: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Example {
    description: LossyString,
    full_description: LossyString,
    status: LossyString,
    file_path: LossyString,
    line_number: Option<usize>,
    pending_message: LossyString,
    exception: Option<Exception>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Exception {
    class: LossyString,
    message: LossyString,
}

pub fn read(report: &Document, results: &mut Results) -> Result<(), &'static str> {
    let (examples, summary) = report
        .examples
        .as_ref()
        .zip(report.summary.as_ref())
        .ok_or(TOTALS_DISAGREE)?;
    results.tests.extend(examples.iter().map(Example::test));
    if summary.errors_outside_of_examples_count > 0 {
        let earlier_errors = results.run_errors.len();
        for message in report
            .messages
            .iter()
            .flatten()
            .filter(|message| message.contains("error occurred"))
        {
            read_error(message, results);
        }
        if results.run_errors.len() == earlier_errors {
            results.add_error_outside_tests(&Test::new("", "RSpec", Outcome::Failed));
        }
    }
    if examples.len() == summary.example_count {
        Ok(())
    } else {
        Err(TOTALS_DISAGREE)
    }
}

fn read_error(message: &str, results: &mut Results) {
    let lines = message
        .lines()
        .filter(|line| !line.is_empty() && !stack_trace::is_library_frame(line));
    let explanation = stack_trace::parse(&lines.collect::<Vec<_>>().join("\n"), "");
    if let Some(path) = unloaded_spec(message) {
        let spec = Test::default().in_file(path).with_explanation(explanation);
        results.add_load_error(spec);
    } else {
        let entry = Test::new("", "RSpec", Outcome::Failed).with_explanation(explanation);
        results.add_error_outside_tests(&entry);
    }
}

/// Returns the spec file that `message` says could not be loaded.
fn unloaded_spec(message: &str) -> Option<&str> {
    let (_, rest) = message
        .lines()
        .find_map(|line| line.split_once("error occurred while loading "))?;
    let path = rest.split(". - ").next()?.trim_end_matches('.');
    path.ends_with("_spec.rb")
        .then_some(path.trim_start_matches("./"))
}

impl Example {
    fn test(&self) -> Test {
        let outcome = match &*self.status {
            "passed" => Outcome::Passed,
            "pending" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        let path = self.file_path.trim_start_matches("./");
        let group = self
            .full_description
            .strip_suffix(&*self.description)
            .unwrap_or_default()
            .trim_end();
        // An example with no description is named after its line, which any edit may change.
        let title = if self.description.starts_with("example at ") {
            "example"
        } else {
            &self.description
        };
        let message = match &self.exception {
            Some(Exception { class, message }) if outcome == Outcome::Failed => {
                format!("{}: {}", &**class, message.trim())
            }
            _ => self.pending_message.to_owned(),
        };
        let location = SourceLocation {
            path: path.to_owned(),
            line: self.line_number,
        };
        Test::new(group, title, outcome)
            .in_file(path)
            .with_explanation((message, Some(location)))
    }
}
