//! Turns alarms into a report whose summary claims no more than was read.

use goalpost_sdk::{Finding, Report, Status, text::counted};

use crate::alarms::Alarms;

/// `unexcused` are the alarms that there would be with no `allow`.
pub fn write(alarms: Alarms, unexcused: &Alarms, strict: bool) -> Report {
    let excused: Vec<_> = unexcused.missing_from(&alarms).map(as_allowed).collect();
    let is_fully_read = alarms.unread_files == 0;
    let is_intact = is_fully_read
        && alarms.dropped_tests == 0
        && unexcused.dropped_tests == 0
        && excused.is_empty();

    let mut summary = vec![match alarms.shortcuts.len() {
        0 if is_intact => "no test was removed, skipped or emptied".to_owned(),
        0 if !is_fully_read => "no shortcut found in the files that were read".to_owned(),
        0 if !excused.is_empty() => "no shortcut found outside `allow`".to_owned(),
        0 => "no shortcut found".to_owned(),
        count => format!("tests are weakened in {}", counted(count, "place")),
    }];
    if alarms.dropped_tests > 0 {
        summary.push(format!(
            "{} gone that had been skipped or gave way to another",
            counted(alarms.dropped_tests, "test")
        ));
    }
    if !is_fully_read {
        summary.push(format!(
            "{} changed that no rule reads",
            counted(alarms.unread_files, "test file")
        ));
    }
    if !alarms.notes.is_empty() {
        let verdict = if strict {
            "that `strict` refuses"
        } else {
            "to review"
        };
        summary.push(format!(
            "{} {verdict}",
            counted(alarms.notes.len(), "change")
        ));
    }
    if !excused.is_empty() {
        summary.push(format!(
            "{} that `allow` excuses",
            counted(excused.len(), "change")
        ));
    }

    let holds = alarms.shortcuts.is_empty() && (alarms.notes.is_empty() || !strict);
    let count = alarms.shortcuts.len() + alarms.notes.len();
    let findings = [alarms.shortcuts, alarms.notes, alarms.mentions, excused];
    Report::new(Status::pass_if(holds), summary.join("; "))
        .count("findings", count)
        .findings(findings.into_iter().flatten())
}

/// Drops the advice that ends a message, since there is nothing to mend.
fn as_allowed(finding: &Finding) -> Finding {
    let without_advice = finding
        .message
        .rsplit_once(": ")
        .filter(|(_, advice)| !advice.contains('`'));
    let what = without_advice.map_or(&*finding.message, |(what, _)| what);
    Finding {
        message: format!("allowed: {what}"),
        ..finding.clone()
    }
}
