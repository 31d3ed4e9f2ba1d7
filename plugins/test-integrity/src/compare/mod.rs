//! Compares each test and helper with what it was at the baseline.

mod additions;
mod assertions;
mod markers;
mod pairing;
mod reach;
mod removals;

use self::{additions::Additions, pairing::Pairing, reach::Reaches};
use crate::{
    allowed_tests::AllowedTests,
    findings::{Findings, Issue},
    suite::Suite,
};

pub fn check(before: &Suite, now: &Suite, allowed: &AllowedTests, findings: &mut Findings) {
    let mut pairing = Pairing::new(&before.functions, &now.functions);
    let additions = Additions::new(before, now, &pairing);
    let reaches = Reaches::new(before, now, &pairing);
    pairing.pairs.retain(|(old, _)| !allowed.matches(old));
    pairing.removed.retain(|old| !allowed.matches(old));
    for &(old, new) in &pairing.pairs {
        let is_unrun_example = old.is_doctest() && !old.is_test;
        if !old.is_discoverable() || is_unrun_example {
            continue;
        }
        if old.is_test && (new.discovery < old.discovery || !new.is_test) {
            let problem = format!("{} is no longer collected", old.label());
            let issue = Issue::at(new.path, new.line, problem);
            findings.add_shortcut(issue.advice("restore its name and place"));
        } else {
            markers::check_changed(old, new, findings);
            assertions::check(old, new, &additions, &reaches, findings);
        }
    }
    for new in pairing.added.iter().filter(|new| new.is_discoverable()) {
        if !allowed.matches(new) {
            markers::check_added(new, findings);
        }
    }
    removals::check(&pairing, &additions, &reaches, findings);
}
