//! `RSpec`'s `--format json`.

use serde::Deserialize;

use super::{DISAGREES, Document, Text};
use crate::{
    results::{Outcome, Place, Results, Test},
    trace,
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
    description: Text,
    full_description: Text,
    status: Text,
    file_path: Text,
    line_number: Option<usize>,
    pending_message: Text,
    exception: Option<Exception>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Exception {
    class: Text,
    message: Text,
}

pub fn read(report: &Document, results: &mut Results) -> Result<(), &'static str> {
    let (examples, summary) = report
        .examples
        .as_ref()
        .zip(report.summary.as_ref())
        .ok_or(DISAGREES)?;
    results.tests.extend(examples.iter().map(Example::test));
    if summary.errors_outside_of_examples_count > 0 {
        let known_faults = results.faults.len();
        for message in report
            .messages
            .iter()
            .flatten()
            .filter(|message| message.contains("error occurred"))
        {
            read_error(message, results);
        }
        if results.faults.len() == known_faults {
            results.outside_error(&Test::new("", "RSpec", Outcome::Failed));
        }
    }
    if examples.len() == summary.example_count {
        Ok(())
    } else {
        Err(DISAGREES)
    }
}

fn read_error(message: &str, results: &mut Results) {
    let lines = message
        .lines()
        .filter(|line| !line.is_empty() && !trace::is_foreign(line));
    let explanation = trace::stack(&lines.collect::<Vec<_>>().join("\n"), "");
    let loading = message
        .lines()
        .find_map(|line| line.split_once("error occurred while loading "));
    match loading
        .map(|(_, path)| {
            path.split(". - ")
                .next()
                .unwrap_or(path)
                .trim_end_matches('.')
        })
        .filter(|path| path.ends_with("_spec.rb"))
    {
        Some(path) => results.load_error(
            Test::default()
                .in_file(path.trim_start_matches("./"))
                .explained(explanation),
        ),
        None => {
            results.outside_error(&Test::new("", "RSpec", Outcome::Failed).explained(explanation))
        }
    }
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
        let place = Place {
            path: path.to_owned(),
            line: self.line_number,
        };
        Test::new(group, title, outcome)
            .in_file(path)
            .explained((message, Some(place)))
    }
}
