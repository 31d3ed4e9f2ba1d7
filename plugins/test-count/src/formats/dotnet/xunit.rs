//! Reads xUnit.net's own XML, in all three versions.

use super::tree::Element;
use crate::results::{Outcome, Results};

pub fn read(element: &Element, results: &mut Results) {
    for child in &element.children {
        let details = child.find(&["failure"]);
        match child.name.as_str() {
            "test" => {
                let outcome = match child.get("result") {
                    "Pass" => Outcome::Passed,
                    "Skip" | "NotRun" => Outcome::Skipped,
                    _ => Outcome::Failed,
                };
                let details = details.or_else(|| child.find(&["reason"]));
                results.tests.push(super::test(
                    child.get("type"),
                    child.get("name"),
                    outcome,
                    details,
                ));
            }
            "error" => results.add_error_outside_tests(&super::test(
                child.get("type"),
                child.get("name"),
                Outcome::Failed,
                details,
            )),
            _ => read(child, results),
        }
    }
}
