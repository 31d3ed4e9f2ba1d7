//! Reports the tests that gained a marker, such as a skip.

use crate::{
    findings::{Findings, Issue},
    source::markers::{Effect, Marker},
    suite::Function,
};

/// Checks a new test, which may be skipped under a condition but may not be disabled or focused.
pub fn check_added(new: &Function, findings: &mut Findings) {
    let is_shortcut = |marker: &&Marker| marker.disables_test() || marker.effect == Effect::Focus;
    if let Some(marker) = new.markers.iter().find(is_shortcut) {
        let subject = format!("new {}", new.label());
        findings.add_shortcut(describe(new.path, &subject, marker));
    }
}

pub fn check_changed(old: &Function, new: &Function, findings: &mut Findings) {
    // A test that was already disabled cannot be weakened, but focusing on it stops the others.
    let is_focused = new
        .markers
        .iter()
        .any(|marker| marker.effect == Effect::Focus);
    if old.is_disabled() && !is_focused {
        return;
    }
    for marker in &new.markers {
        let is_same = |other: &Marker| {
            other.text == marker.text && other.is_conditional == marker.is_conditional
        };
        if old.markers.iter().any(is_same) {
            continue;
        }
        if count_as_strong(new, marker) > count_as_strong(old, marker) {
            findings.add_shortcut(describe(new.path, &new.label(), marker));
        } else if marker.is_conditional {
            let problem = format!("the condition for running {} changed", new.label());
            findings.add_for_review(Issue::at(new.path, marker.line, problem));
        }
    }
}

/// Counts the markers of `test` that have the same effect as `marker`, and are no more conditional
/// than it is.
fn count_as_strong(test: &Function, marker: &Marker) -> usize {
    test.markers
        .iter()
        .filter(|other| other.effect == marker.effect)
        .filter(|other| marker.is_conditional || !other.is_conditional)
        .count()
}

fn describe(path: &str, subject: &str, marker: &Marker) -> Issue {
    let (effect, advice) = match marker.effect {
        Effect::Skip if marker.is_conditional => {
            ("is skipped under a condition", "remove the skip")
        }
        Effect::Skip => ("is skipped", "remove the skip"),
        Effect::Focus => ("is focused, so the others do not run", "remove the mark"),
        Effect::ExpectFailure | Effect::ExpectThrow => {
            ("is allowed to fail", "remove the mark, and mend the cause")
        }
        Effect::CompileOut => ("may be compiled out", "remove the condition"),
    };
    let issue = Issue::at(path, marker.line, format!("{subject} {effect}")).advice(advice);
    if marker.effect == Effect::Focus {
        issue.never_approvable()
    } else {
        issue
    }
}
