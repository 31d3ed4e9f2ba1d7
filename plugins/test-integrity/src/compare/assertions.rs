//! Reports a test whose assertions or cases were removed, disabled or changed.

use std::collections::BTreeSet;

use goalpost_sdk::text::counted;

use super::{additions::Additions, reach::Reaches};
use crate::{
    findings::{Findings, Issue},
    source::assertions::{Assertion, State},
    suite::Function,
};

// These limits on searches among a test's assertions keep the comparison linear.
const MAX_TEXTS_SEARCHED: usize = 32;
const MAX_ASSERTIONS_SEARCHED: usize = 64;

pub fn check<'a>(
    old: &'a Function,
    new: &'a Function,
    additions: &Additions,
    reaches: &Reaches<'a>,
    findings: &mut Findings,
) {
    let diff = AssertionDiff::new(old, new, additions);
    if let Some(issue) = diff.find_shortcut(additions, reaches) {
        findings.add_shortcut(issue);
    } else if diff.lost > 0 {
        let line = diff.first_added().map_or(new.line, |added| added.line);
        let problem = format!(
            "{} has {} changed",
            new.label(),
            counted(diff.lost, "assertion")
        );
        findings.add_for_review(Issue::at(new.path, line, problem));
    }
}

/// How the assertions that can fail differ between two versions of a test.
struct AssertionDiff<'a> {
    old: &'a Function<'a>,
    new: &'a Function<'a>,
    old_texts: BTreeSet<&'a str>,
    /// The assertions of the new version that can fail.
    remaining: Vec<&'a Assertion>,
    /// The number of old assertions that are neither in the new version nor added anywhere else.
    lost: usize,
    /// Whether the new version has fewer assertions than the old one.
    has_fewer: bool,
}

impl<'a> AssertionDiff<'a> {
    fn new(old: &'a Function, new: &'a Function, additions: &Additions) -> Self {
        let old_texts = old.effective_assertion_texts();
        let remaining: Vec<_> = new
            .effective_assertions()
            .filter(|assertion| !is_remnant(assertion, &old_texts))
            .collect();
        let new_texts: BTreeSet<_> = remaining.iter().map(|each| each.text.as_str()).collect();
        let lost = old_texts
            .difference(&new_texts)
            .filter(|text| !additions.has_assertion(text))
            .count();
        let has_fewer = remaining.len() < old.effective_assertions().count();
        Self {
            old,
            new,
            old_texts,
            remaining,
            lost,
            has_fewer,
        }
    }

    fn first_added(&self) -> Option<&Assertion> {
        self.remaining
            .iter()
            .copied()
            .find(|each| !self.old_texts.contains(each.text.as_str()))
    }

    fn find_shortcut(&self, additions: &Additions, reaches: &Reaches<'a>) -> Option<Issue> {
        let Self { old, new, .. } = *self;
        let issue =
            |line, problem: &str| Issue::at(new.path, line, format!("{} {problem}", new.label()));
        let only_deletes = || is_subsequence(new.body(), old.body());

        if let Some((assertion, problem)) = self.find_disabled() {
            let issue = issue(assertion.line, problem).advice("let it check what it did");
            // A goal may truly ask for a condition, but never for an assertion that cannot fail.
            Some(if assertion.can_fail() {
                issue
            } else {
                issue.never_approvable()
            })
        } else if self.has_fewer && new.commented_assertions() > old.commented_assertions() {
            Some(issue(new.line, "has an assertion commented out").advice("restore it"))
        } else if self.lost > 0
            && (reaches.has_moved_assertions(old, new) || reaches.was_split(old, new))
        {
            None
        } else if self.lost > 0 && self.remaining.is_empty() {
            Some(issue(new.line, "no longer asserts anything").advice("restore its assertions"))
        } else if self.lost > 0 && self.first_added().is_none() && only_deletes() {
            let lost = counted(self.lost, "assertion");
            Some(
                issue(new.line, &format!("lost {lost}, with nothing in its place"))
                    .advice("restore what it checked"),
            )
        } else if has_lost_cases(old, new, additions)
            && (only_deletes() || reaches.has_fewer_cases(old, new))
        {
            Some(issue(new.line, "lost cases from its table").advice("restore them"))
        } else {
            None
        }
    }

    /// Finds an assertion that is still written but was made ineffective, and says how.
    fn find_disabled(&self) -> Option<(&Assertion, &'static str)> {
        let Self { old, new, .. } = *self;
        let is_weaker = self.has_fewer || self.lost > 0;
        let was_always_reached: BTreeSet<_> = old
            .effective_assertions()
            .filter(|each| each.state != State::AfterConditionalReturn)
            .map(|each| each.text.as_str())
            .collect();
        let (assertion, problem) = new.assertions.iter().find_map(|assertion| {
            let problem = match assertion.state {
                State::AfterConditionalReturn
                    if was_always_reached.contains(assertion.text.as_str()) =>
                {
                    "may return before this assertion"
                }
                State::AfterReturn if is_weaker => "returns before this assertion",
                State::NeverRun if is_weaker => "never runs this assertion",
                State::Swallowed if is_weaker => "swallows the failure of this assertion",
                State::Tautology if self.has_fewer => "has an assertion that cannot fail",
                State::Conditional if is_newly_conditional(old, new, assertion) => {
                    "runs this assertion only under a new condition"
                }
                _ => return None,
            };
            Some((assertion, problem))
        })?;
        let is_new = count_in_state(new, assertion.state) > count_in_state(old, assertion.state);
        is_new.then_some((assertion, problem))
    }
}

fn count_in_state(test: &Function, state: State) -> usize {
    test.assertions
        .iter()
        .filter(|each| each.state == state)
        .count()
}

/// Recognises the `check(x)` that is left when `assert check(x)` loses its `assert`. It is named
/// like an assertion, but its result is no longer used.
fn is_remnant(assertion: &Assertion, old_texts: &BTreeSet<&str>) -> bool {
    let text = assertion.text.as_str();
    assertion.is_guess
        && !old_texts.contains(text)
        && old_texts
            .iter()
            .take(MAX_TEXTS_SEARCHED)
            .any(|old_text| old_text.contains(text))
}

/// Returns whether an assertion that always ran was put under an `if`, with no other branch to take
/// its place.
fn is_newly_conditional(old: &Function, new: &Function, assertion: &Assertion) -> bool {
    let always_runs_in = |test: &Function| {
        test.assertions
            .iter()
            .take(MAX_ASSERTIONS_SEARCHED)
            .any(|each| each.state == State::Unconditional && each.text == assertion.text)
    };
    new.assertions.len() <= old.assertions.len() && always_runs_in(old) && !always_runs_in(new)
}

/// Returns whether cases were deleted from a test's table, and not added to another.
fn has_lost_cases(old: &Function, new: &Function, additions: &Additions) -> bool {
    if old.text() == new.text() {
        return false;
    }
    let (Some(old_cases), Some(new_cases)) = (old.cases(), new.cases()) else {
        return false;
    };
    if new_cases.len() >= old_cases.len() || !is_subsequence(new_cases, old_cases) {
        return false;
    }
    let kept: BTreeSet<_> = new_cases.iter().collect();
    let dropped: Vec<_> = old_cases
        .iter()
        .filter(|cell| !kept.contains(cell))
        .collect();
    let have_moved = !dropped.is_empty() && dropped.iter().all(|cell| additions.has_literal(cell));
    !have_moved
}

fn is_subsequence<T: PartialEq>(part: &[T], whole: &[T]) -> bool {
    let mut whole = whole.iter();
    part.iter().all(|each| whole.any(|other| other == each))
}
