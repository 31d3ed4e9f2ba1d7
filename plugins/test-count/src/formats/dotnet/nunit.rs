//! `NUnit` 2 and 3, which differ mostly in their words.

use crate::{
    formats::xml::Element,
    results::{Outcome, Results},
};

pub fn read(run: &Element, results: &mut Results) {
    read_suite(run, results);
}

/// Returns whether a failure was found in it.
fn read_suite(suite: &Element, results: &mut Results) -> bool {
    let mut has_failure = false;
    for child in &suite.children {
        match child.name.as_str() {
            "test-case" => {
                let (name, outcome) = (full_name(child), outcome(child));
                let without_arguments = name.split('(').next().unwrap_or(name);
                let class = match child.get("classname") {
                    class if !class.is_empty() && name.starts_with(&format!("{class}.")) => class,
                    _ => without_arguments
                        .rsplit_once('.')
                        .map_or("", |(class, _)| class),
                };
                let why = child.find(&["failure"]).or_else(|| child.find(&["reason"]));
                results.tests.push(super::test(class, name, outcome, why));
                has_failure |= outcome == Outcome::Failed;
            }
            "test-suite" | "results" => has_failure |= read_suite(child, results),
            _ => {}
        }
    }
    let has_verdict = !suite.get("result").is_empty() || !suite.get("success").is_empty();
    let has_failed = has_verdict && outcome(suite) == Outcome::Failed;
    if has_failed && (!has_failure || suite.get("site") == "TearDown") {
        let why = suite.find(&["failure"]).or_else(|| suite.find(&["reason"]));
        let name = Some(full_name(suite))
            .filter(|name| !name.is_empty())
            .unwrap_or("the run");
        results.outside_error(&super::test("", name, Outcome::Failed, why));
    }
    has_failure || has_failed
}

fn full_name(element: &Element) -> &str {
    Some(element.get("fullname"))
        .filter(|name| !name.is_empty())
        .unwrap_or(element.get("name"))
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
