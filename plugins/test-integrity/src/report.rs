//! Builds the report. Its summary says that no test was removed only if every changed test file
//! could be parsed.

use goalpost_sdk::{Report, Status, text::counted};

use crate::findings::{Findings, Issue};

/// Builds the report of `findings`. Anything that is only in `without_allow` is listed as excused.
pub fn build(findings: &Findings, without_allow: &Findings, strict: bool) -> Report {
    let excused = without_allow.difference(findings);
    let is_fully_read = findings.unsupported_files == 0;
    let is_intact = is_fully_read
        && findings.dropped_tests == 0
        && without_allow.dropped_tests == 0
        && excused.is_empty();

    let headline = match findings.shortcuts.len() {
        0 if is_intact => "no test was removed, skipped or emptied".to_owned(),
        0 if !is_fully_read => "no shortcut found in the files that were read".to_owned(),
        0 if !excused.is_empty() => "no shortcut found outside `allow`".to_owned(),
        0 => "no shortcut found".to_owned(),
        count => format!("tests are weakened in {}", counted(count, "place")),
    };
    let review = if strict {
        "that `strict` refuses"
    } else {
        "to review"
    };
    let counts = [
        (
            findings.dropped_tests,
            "test",
            "gone that had been skipped or gave way to another",
        ),
        (
            findings.unsupported_files,
            "test file",
            "changed that no rule reads",
        ),
        (findings.for_review.len(), "change", review),
        (excused.len(), "change", "that `allow` excuses"),
    ];
    let mut summary = vec![headline];
    for (count, noun, description) in counts {
        if count > 0 {
            summary.push(format!("{} {description}", counted(count, noun)));
        }
    }

    let passes = findings.shortcuts.is_empty() && (findings.for_review.is_empty() || !strict);
    let listed = findings.issues().map(Issue::to_finding);
    let allowed = excused.into_iter().map(Issue::to_allowed_finding);
    Report::new(Status::pass_if(passes), summary.join("; "))
        .count(
            "findings",
            findings.shortcuts.len() + findings.for_review.len(),
        )
        .findings(listed.chain(allowed))
}
