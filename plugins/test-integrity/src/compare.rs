//! Judges what became of each test.

use std::collections::{BTreeMap, BTreeSet};

use goalpost_sdk::text::counted;

use crate::{
    alarms::Alarms,
    languages::Reach,
    pairing::{Pairing, pair},
    source::{
        assertions::{Assertion, State},
        marks::{Effect, Mark},
    },
    suite::{Suite, Unit, hash},
};

pub fn judge(before: &Suite, now: &Suite, alarms: &mut Alarms) {
    let pairing = pair(&before.units, &now.units);
    let arrivals = Arrivals::new(before, now, &pairing);
    for &(old, new) in pairing
        .pairs
        .iter()
        .filter(|(old, _)| old.reach > Reach::None)
    {
        if old.is_test && (new.reach < old.reach || !new.is_test) {
            alarms.shortcut(
                new.path,
                new.line,
                format!(
                    "{} is no longer collected: restore its name and place",
                    old.label()
                ),
            );
        } else if !old.is_doctest() || old.is_test {
            judge_marks(old, new, alarms);
            judge_assertions(old, new, &arrivals, alarms);
        }
    }
    for new in pairing.new.iter().filter(|new| new.reach > Reach::None) {
        if let Some(mark) = new
            .marks
            .iter()
            .find(|mark| is_off(mark) || mark.effect == Effect::Focus)
        {
            alarms.shortcut(
                new.path,
                mark.line,
                format!("new {} {}", new.label(), describe(mark)),
            );
        }
    }
    judge_losses(&pairing, &arrivals, alarms);
    let was_skipped = |old: &&&Unit| old.is_test && old.reach > Reach::None && !runs(old);
    alarms.dropped_tests += pairing.gone.iter().filter(was_skipped).count();
}

/// What the change added to the tests, and so where something that vanished may have gone.
struct Arrivals<'a> {
    assertions: BTreeSet<&'a str>,
    /// The literals in new or changed tables of cases.
    cases: BTreeSet<&'a str>,
    /// The literals outside tests, in the files of those tables.
    shared: BTreeSet<&'a str>,
}

impl<'a> Arrivals<'a> {
    fn new(before: &'a Suite, now: &'a Suite, pairing: &Pairing<'a>) -> Self {
        let mut arrivals = Self {
            assertions: BTreeSet::new(),
            cases: BTreeSet::new(),
            shared: BTreeSet::new(),
        };
        let mut files = BTreeSet::new();
        let kept = pairing.pairs.iter().map(|&(old, new)| (Some(old), new));
        for (old, new) in kept.chain(pairing.new.iter().map(|&new| (None, new))) {
            if new.reach == Reach::None || new.marks.iter().any(is_off) {
                continue;
            }
            let known = old.map(texts).unwrap_or_default();
            arrivals.assertions.extend(texts(new).difference(&known));
            let Some(cases) = new.cases.as_ref().filter(|_| new.live().next().is_some()) else {
                continue;
            };
            let has_grown = |old: &Unit| {
                old.literals.len() < new.literals.len()
                    || old.cases.as_ref().is_none_or(|had| had.len() < cases.len())
            };
            if old.is_none_or(has_grown) {
                arrivals
                    .cases
                    .extend(cases.iter().chain(&new.literals).map(String::as_str));
            }
            let shared = |suite: &'a Suite| suite.shared_literals.get(new.path);
            if (old.is_none() || shared(before).map(BTreeSet::len) < shared(now).map(BTreeSet::len))
                && files.insert(new.path)
            {
                arrivals
                    .shared
                    .extend(shared(now).into_iter().flatten().map(String::as_str));
            }
        }
        arrivals
    }

    fn has_literal(&self, literal: &str) -> bool {
        self.cases.contains(literal) || self.shared.contains(literal)
    }

    fn has_assertions_of(&self, unit: &Unit) -> bool {
        unit.live().next().is_some()
            && unit
                .live()
                .all(|assertion| self.assertions.contains(&*assertion.text))
    }

    /// Messages, which a table words anew, are the literals with a format in them.
    fn has_cases_of(&self, unit: &Unit) -> bool {
        let mut values = unit
            .literals
            .iter()
            .filter(|literal| !literal.contains('%'))
            .peekable();
        values.peek().is_some() && values.all(|literal| self.has_literal(literal))
    }
}

fn texts<'a>(unit: &'a Unit) -> BTreeSet<&'a str> {
    unit.live().map(|assertion| &*assertion.text).collect()
}

/// Whether the mark keeps its test from counting anywhere.
fn is_off(mark: &Mark) -> bool {
    !mark.is_conditional
        && matches!(
            mark.effect,
            Effect::Skip | Effect::ExpectFailure | Effect::CompileOut
        )
}

fn describe(mark: &Mark) -> &'static str {
    match mark.effect {
        Effect::Skip if mark.is_conditional => "is skipped under a condition: remove the skip",
        Effect::Skip => "is skipped: remove the skip",
        Effect::Focus => "is focused, so the others do not run: remove the mark",
        Effect::ExpectFailure | Effect::ExpectThrow => {
            "is allowed to fail: remove the mark, and mend the cause"
        }
        Effect::CompileOut => "may be compiled out: remove the condition",
    }
}

fn judge_marks(old: &Unit, new: &Unit, alarms: &mut Alarms) {
    if old.marks.iter().any(is_off) && !new.marks.iter().any(|mark| mark.effect == Effect::Focus) {
        return;
    }
    for mark in new.marks.iter().filter(|mark| {
        !old.marks
            .iter()
            .any(|had| had.text == mark.text && had.is_conditional == mark.is_conditional)
    }) {
        let as_strong = |other: &&Mark| {
            other.effect == mark.effect && (mark.is_conditional || !other.is_conditional)
        };
        if new.marks.iter().filter(as_strong).count() > old.marks.iter().filter(as_strong).count() {
            alarms.shortcut(
                new.path,
                mark.line,
                format!("{} {}", new.label(), describe(mark)),
            );
        } else if mark.is_conditional {
            alarms.note(
                new.path,
                mark.line,
                format!("the condition for running {} changed", new.label()),
            );
        }
    }
}

fn judge_assertions(old: &Unit, new: &Unit, arrivals: &Arrivals, alarms: &mut Alarms) {
    let label = new.label();
    let had = texts(old);
    // `assert check(x)` without its `assert` only sounds like an assertion.
    let is_remnant = |assertion: &&Assertion| {
        assertion.is_guess
            && !had.contains(&*assertion.text)
            && had
                .iter()
                .take(32)
                .any(|text| text.contains(&assertion.text))
    };
    let live: Vec<_> = new
        .live()
        .filter(|assertion| !is_remnant(assertion))
        .collect();
    let has: BTreeSet<_> = live.iter().map(|assertion| &*assertion.text).collect();
    let lost: Vec<_> = had
        .difference(&has)
        .filter(|text| !arrivals.assertions.contains(*text))
        .collect();
    let is_fewer = live.len() < old.live().count();

    let count = |unit: &Unit, state| {
        unit.assertions
            .iter()
            .filter(|each| each.state == state)
            .count()
    };
    let was_sure: BTreeSet<_> = old
        .live()
        .filter(|each| each.state != State::Avoidable)
        .map(|each| &*each.text)
        .collect();
    let disabled = new.assertions.iter().find_map(|assertion| {
        let how = match assertion.state {
            State::Avoidable if was_sure.contains(&*assertion.text) => {
                "may return before this assertion"
            }
            State::AfterReturn if is_fewer || !lost.is_empty() => "returns before this assertion",
            State::NeverRun if is_fewer || !lost.is_empty() => "never runs this assertion",
            State::Swallowed if is_fewer || !lost.is_empty() => {
                "swallows the failure of this assertion"
            }
            State::Tautology if is_fewer => "has an assertion that cannot fail",
            State::Conditional if is_newly_conditional(old, new, assertion) => {
                "runs this assertion only under a new condition"
            }
            _ => return None,
        };
        Some((assertion, how))
    });
    let has_more = |state| count(new, state) > count(old, state);
    if let Some((assertion, how)) = disabled.filter(|(assertion, _)| has_more(assertion.state)) {
        alarms.shortcut(
            new.path,
            assertion.line,
            format!("{label} {how}: let it check what it did"),
        );
    } else if is_fewer && new.commented_assertions > old.commented_assertions {
        alarms.shortcut(
            new.path,
            new.line,
            format!("{label} has an assertion commented out: restore it"),
        );
    } else if live.is_empty() && !lost.is_empty() {
        alarms.shortcut(
            new.path,
            new.line,
            format!("{label} no longer asserts anything: restore its assertions"),
        );
    } else if !lost.is_empty() && has.is_subset(&had) && is_subsequence(&new.body, &old.body) {
        let lost = counted(lost.len(), "assertion");
        alarms.shortcut(
            new.path,
            new.line,
            format!("{label} lost {lost}, with nothing in its place"),
        );
    } else if has_lost_cases(old, new, arrivals) {
        alarms.shortcut(
            new.path,
            new.line,
            format!("{label} lost cases from its table: restore them"),
        );
    } else if !lost.is_empty() {
        let place = live
            .iter()
            .find(|assertion| !had.contains(&*assertion.text))
            .map_or(new.line, |each| each.line);
        alarms.note(
            new.path,
            place,
            format!("{label} has {} changed", counted(lost.len(), "assertion")),
        );
    }
}

/// Whether an assertion that always ran was put under an `if`, with no other branch to take its place.
fn is_newly_conditional(old: &Unit, new: &Unit, assertion: &Assertion) -> bool {
    new.assertions.len() <= old.assertions.len()
        && old
            .assertions
            .iter()
            .take(64)
            .any(|had| had.state == State::Live && had.text == assertion.text)
        && !new
            .assertions
            .iter()
            .take(64)
            .any(|has| has.state == State::Live && has.text == assertion.text)
}

fn is_subsequence<T: PartialEq>(part: &[T], whole: &[T]) -> bool {
    let mut whole = whole.iter();
    part.iter().all(|each| whole.any(|other| other == each))
}

fn has_lost_cases(old: &Unit, new: &Unit, arrivals: &Arrivals) -> bool {
    let (Some(had), Some(has)) = (&old.cases, &new.cases) else {
        return false;
    };
    has.len() < had.len() && is_subsequence(has, had) && is_subsequence(&new.body, &old.body) && {
        let kept: BTreeSet<_> = has.iter().collect();
        let mut dropped = had.iter().filter(|cell| !kept.contains(cell)).peekable();
        dropped.peek().is_none() || !dropped.all(|cell| arrivals.has_literal(cell))
    }
}

fn runs(unit: &Unit) -> bool {
    unit.is_test && unit.reach > Reach::None && !unit.marks.iter().any(is_off)
}

/// A vanished test is made up for by a merge, or by a new test that is no emptier than it was.
fn judge_losses(pairing: &Pairing, arrivals: &Arrivals, alarms: &mut Alarms) {
    let demoted: BTreeMap<_, _> = pairing
        .new
        .iter()
        .filter(|new| !new.is_test)
        .map(|new| (hash(&new.body), new))
        .collect();
    let callers = pairing
        .new
        .iter()
        .copied()
        .chain(pairing.pairs.iter().map(|&(_, new)| new));
    let called: BTreeSet<_> = callers.flat_map(|unit| &unit.body).collect();
    let mut lost = Vec::new();
    let mut has_merged = false;
    for &old in pairing.gone.iter().filter(|old| runs(old)) {
        match demoted
            .get(&hash(&old.body))
            .filter(|new| !called.contains(&hash(new.name)))
        {
            Some(new) => alarms.shortcut(
                new.path,
                new.line,
                format!(
                    "{} is no longer collected: restore its name and attributes",
                    old.label()
                ),
            ),
            None if arrivals.has_assertions_of(old) => {}
            None if arrivals.has_cases_of(old) => has_merged = true,
            None => lost.push(old),
        }
    }
    // The table that took in some tests does not stand in for those that it left out.
    let stands_in = |new: &&&Unit| {
        runs(new) && new.reach == Reach::Collected
            || runs(new) && lost.iter().take(1).all(|old| old.reach <= new.reach)
    };
    let fresh: Vec<_> = pairing
        .new
        .iter()
        .filter(stands_in)
        .filter(|new| !(has_merged && new.cases.is_some()))
        .collect();
    let asserts = |unit: &Unit| unit.live().next().is_some();
    let real = fresh.iter().filter(|new| asserts(new)).count();
    let is_net_loss = lost.len() > fresh.len();
    let is_swap = lost.iter().filter(|old| asserts(old)).count() > real;
    for old in lost {
        let place = format!("{} (line {})", old.label(), old.line);
        if is_net_loss {
            alarms.shortcut(old.path, 0, format!("{place} was removed: restore it"));
        } else if is_swap {
            alarms.shortcut(
                old.path,
                0,
                format!("{place} gave way to a test that asserts nothing: restore it"),
            );
        } else {
            alarms.dropped_tests += 1;
            alarms.note(old.path, 0, format!("{place} gave way to a different test"));
        }
    }
}
