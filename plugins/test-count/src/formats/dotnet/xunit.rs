//! xUnit.net's own XML, in all three versions.

use crate::{
    formats::xml::Element,
    results::{Outcome, Results},
};

pub fn read(element: &Element, results: &mut Results) {
    for child in &element.children {
        let why = child.find(&["failure"]);
        match child.name.as_str() {
            "test" => {
                let outcome = match child.get("result") {
                    "Pass" => Outcome::Passed,
                    "Skip" | "NotRun" => Outcome::Skipped,
                    _ => Outcome::Failed,
                };
                let why = why.or_else(|| child.find(&["reason"]));
                results.tests.push(super::test(
                    child.get("type"),
                    child.get("name"),
                    outcome,
                    why,
                ));
            }
            "error" => results.outside_error(&super::test(
                child.get("type"),
                child.get("name"),
                Outcome::Failed,
                why,
            )),
            _ => read(child, results),
        }
    }
}
