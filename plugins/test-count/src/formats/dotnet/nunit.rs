//! Reads `NUnit` 2 and 3, which differ mostly in the names of attributes and outcomes.

use super::tree::Element;
use crate::results::{Outcome, Results};

pub fn read(run: &Element, results: &mut Results) {
    read_suite(run, results);
}

/// Reads a suite and those inside it, and returns whether anything in it failed.
fn read_suite(suite: &Element, results: &mut Results) -> bool {
    let mut has_failure = false;
    for child in &suite.children {
        match child.name.as_str() {
            "test-case" => {
                let name = full_name(child);
                let outcome = outcome(child);
                let without_arguments = name.split('(').next().unwrap_or(name);
                let class = match child.get("classname") {
                    class if !class.is_empty() && name.starts_with(&format!("{class}.")) => class,
                    _ => without_arguments
                        .rsplit_once('.')
                        .map_or("", |(class, _)| class),
                };
                let details = child.find(&["failure"]).or_else(|| child.find(&["reason"]));
                results
                    .tests
                    .push(super::test(class, name, outcome, details));
                has_failure |= outcome == Outcome::Failed;
            }
            "test-suite" | "results" => has_failure |= read_suite(child, results),
            _ => {}
        }
    }
    let has_verdict = !suite.get("result").is_empty() || !suite.get("success").is_empty();
    let has_failed = has_verdict && outcome(suite) == Outcome::Failed;
    if has_failed && (!has_failure || suite.get("site") == "TearDown") {
        let details = suite.find(&["failure"]).or_else(|| suite.find(&["reason"]));
        let name = match full_name(suite) {
            "" => "the run",
            name => name,
        };
        results.add_error_outside_tests(&super::test("", name, Outcome::Failed, details));
    }
    has_failure || has_failed
}

fn full_name(element: &Element) -> &str {
    match element.get("fullname") {
        "" => element.get("name"),
        name => name,
    }
}

fn outcome(element: &Element) -> Outcome {
    let is = |key, value: &str| element.get(key).eq_ignore_ascii_case(value);
    match element.get("result") {
        "Passed" | "Success" | "Warning" => Outcome::Passed,
        "Skipped" | "Ignored" | "Inconclusive" if !is("label", "Invalid") => Outcome::Skipped,
        "" if is("executed", "false") => Outcome::Skipped,
        "" if is("success", "true") => Outcome::Passed,
        _ => Outcome::Failed,
    }
}
