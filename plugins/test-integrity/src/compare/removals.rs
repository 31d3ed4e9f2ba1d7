//! Reports the tests that are gone. That is no shortcut if a test was merged into another, or
//! replaced by a new test that asserts something.

use std::collections::{BTreeMap, BTreeSet};

use super::{additions::Additions, pairing::Pairing, reach::Reaches};
use crate::{
    findings::{Findings, Issue},
    suite::{Function, hash},
};

/// How many lost tests are compared with all the others. The limit keeps the search linear.
const MAX_SEARCHED: usize = 200;

pub fn check<'a>(
    pairing: &Pairing<'a>,
    additions: &Additions,
    reaches: &Reaches<'a>,
    findings: &mut Findings,
) {
    let unused_helpers = unused_new_helpers(pairing);
    let mut lost = Vec::new();
    let mut has_merged_into_table = false;
    for &old in &pairing.removed {
        if !old.is_test || !old.is_discoverable() {
            continue;
        }
        if old.is_disabled() {
            findings.dropped_tests += 1;
        } else if let Some(helper) = unused_helpers.get(&old.body_hash()) {
            let problem = format!("{} is no longer collected", old.label());
            let issue = Issue::at(helper.path, helper.line, problem);
            findings.add_shortcut(issue.advice("restore its name and attributes"));
        } else if !additions.has_assertions_of(old) {
            if additions.has_cases_of(old) {
                has_merged_into_table = true;
            } else {
                lost.push(old);
            }
        }
    }

    if lost.len() <= MAX_SEARCHED {
        lost.retain(|old| !is_redundant(old, pairing));
    }
    let Some(first_lost) = lost.first() else {
        return;
    };
    let mut replacements: Vec<_> = pairing
        .added
        .iter()
        .copied()
        .filter(|new| new.is_active_test() && new.discovery >= first_lost.discovery)
        // A table into which some tests were merged does not also replace the tests that it left
        // out.
        .filter(|new| !(has_merged_into_table && new.cases().is_some()))
        .collect();
    if lost.len() > replacements.len() {
        lost.retain(|old| {
            let Some(host) = reaches.find_host(old) else {
                return true;
            };
            // Its calls and values are kept, but no rule can tell that they are compared as before.
            let problem = format!("{} was merged into {}", old.label(), host.label());
            findings.add_for_review(Issue::at(host.path, host.line, problem));
            findings.dropped_tests += 1;
            replacements.retain(|new| !std::ptr::eq(*new, host));
            false
        });
    }
    report_lost(&lost, &replacements, findings);
}

/// Returns whether `old` checked nothing of its own. It was a copy of another test, a mere
/// holder of subtests, or a subtest whose parent now makes its assertions.
fn is_redundant(old: &Function, pairing: &Pairing) -> bool {
    let kept = || pairing.pairs.iter();
    let is_twin = |other: &Function| {
        other.is_active_test()
            && (other.path, &other.scope) == (old.path, &old.scope)
            && other.body_hash() == old.body_hash()
            && other.contents().values == old.contents().values
            && other.fixtures().eq(old.fixtures())
    };
    let count = |test: &Function| test.effective_assertions().count();
    let all_before = kept()
        .map(|&(before, _)| before)
        .chain(pairing.removed.iter().copied());
    let in_subtests: usize = all_before
        .filter(|each| each.is_subtest && each.is_inside(old))
        .map(count)
        .sum();
    (in_subtests > 0 && in_subtests == count(old))
        || kept().any(|(before, _)| is_twin(before))
        || pairing
            .removed
            .iter()
            .any(|other| other.line < old.line && is_twin(other))
        || (old.is_subtest
            && kept().any(|(before, now)| old.is_inside(before) && count(now) >= count(before)))
}

/// Maps the hash of a body to the new helper that has it, if nothing calls that helper. A test that
/// lost its `test_` prefix or its attribute turns into such a helper.
fn unused_new_helpers<'a>(pairing: &Pairing<'a>) -> BTreeMap<u64, &'a Function<'a>> {
    let added = || pairing.added.iter().copied();
    let kept = pairing.pairs.iter().map(|&(_, new)| new);

    let mut helpers: BTreeMap<_, _> = added()
        .filter(|new| !new.is_test)
        .map(|helper| (helper.body_hash(), helper))
        .collect();
    if helpers.is_empty() {
        return helpers;
    }
    let used_tokens: BTreeSet<_> = added().chain(kept).flat_map(Function::body).collect();
    helpers.retain(|_, helper| !used_tokens.contains(&hash(helper.name)));
    helpers
}

fn report_lost(lost: &[&Function], replacements: &[&Function], findings: &mut Findings) {
    let count_asserting =
        |tests: &[&Function]| tests.iter().filter(|test| test.asserts_anything()).count();
    let has_fewer_tests = lost.len() > replacements.len();
    let has_empty_replacement = count_asserting(lost) > count_asserting(replacements);
    for old in lost {
        let issue = |what: &str| {
            Issue::in_file(old.path, format!("{} {what}", old.label())).formerly_at(old.line)
        };
        if has_fewer_tests {
            findings.add_shortcut(issue("was removed").advice("restore it"));
        } else if has_empty_replacement {
            findings.add_shortcut(
                issue("gave way to a test that asserts nothing").advice("restore it"),
            );
        } else {
            findings.dropped_tests += 1;
            findings.add_for_review(issue("gave way to a different test"));
        }
    }
}
