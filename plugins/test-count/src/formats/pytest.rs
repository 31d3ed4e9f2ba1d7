//! What `pytest -v` prints.
//!
//! Results are read only before the first section of details, and must agree with the totals.

use std::collections::{HashMap, VecDeque};

use super::{Format, Source, number};
use crate::{
    results::{Fault, Outcome, Place, Results, Test},
    trace,
};

pub const FORMAT: Format = Format {
    name: "pytest -v",
    opens,
    closes: |line| totals(line).is_some(),
    read,
    how: "For pytest, add `--junitxml=$GOALPOST_OUT/junit.xml`.",
};

/// Each status, the word for it in the totals, and what it makes of its test.
const STATUSES: [(&str, &str, Option<Outcome>); 11] = [
    ("PASSED", "passed", Some(Outcome::Passed)),
    ("XPASS", "xpassed", Some(Outcome::Passed)),
    ("FAILED", "failed", Some(Outcome::Failed)),
    ("ERROR", "error", Some(Outcome::Failed)),
    ("SKIPPED", "skipped", Some(Outcome::Skipped)),
    ("XFAIL", "xfailed", Some(Outcome::Skipped)),
    ("SUBFAILED", "failed", Some(Outcome::Failed)),
    ("SUBPASSED", "", None),
    ("SUBSKIPPED", "", None),
    ("SUBXFAIL", "", None),
    ("RERUN", "", None),
];

type Status = (&'static str, &'static str, Option<Outcome>);

fn opens(line: &str) -> bool {
    heading(line, '=') == Some("test session starts")
}

/// The text between two rules of `mark`.
fn heading(line: &str, mark: char) -> Option<&str> {
    let inner = line
        .trim_end()
        .strip_prefix(mark)?
        .strip_suffix(mark)?
        .trim_matches(mark);
    inner
        .strip_prefix(' ')?
        .strip_suffix(' ')
        .filter(|title| !title.starts_with("_ "))
}

/// Reads `= 1 failed, 2 passed in 0.1s =`.
fn totals(line: &str) -> Option<Vec<(&str, usize)>> {
    let (counts, time) = heading(line, '=')?.rsplit_once(" in ")?;
    if !time.starts_with(|digit: char| digit.is_ascii_digit()) {
        return None;
    }
    let parts = counts.split(", ").filter(|part| *part != "no tests ran");
    parts
        .map(|part| {
            part.split_once(' ')
                .and_then(|(count, word)| Some((word, number(count)?)))
        })
        .collect()
}

#[derive(Default)]
struct Session {
    selected: Option<usize>,
    tests: Vec<Test>,
    indexes: HashMap<String, usize>,
    seen: HashMap<&'static str, usize>,
    /// A test whose status comes on a later line, after what it printed.
    waiting: Option<String>,
    is_past_progress: bool,
    was_stopped: bool,
    /// The title and text of each account of a failure.
    accounts: Vec<(String, String)>,
    is_in_account: bool,
    /// How many sessions that tests ran and printed are open.
    nested: usize,
}

fn read(source: &Source, results: &mut Results) {
    let mut current: Option<Session> = None;
    for line in source.content.lines() {
        match (&mut current, totals(&line)) {
            (None, Some(_)) => return source.incomplete(results, "it has two sets of totals"),
            (None, None) => current = opens(&line).then(Session::default),
            (Some(session), _) if opens(&line) => session.nested += 1,
            (Some(session), Some(_)) if session.nested > 0 => session.nested -= 1,
            (Some(_), Some(totals)) => {
                current
                    .take()
                    .into_iter()
                    .for_each(|session| session.finish(&totals, source, results));
            }
            (Some(session), None) if session.nested == 0 => session.read(&line),
            (Some(_), None) => {}
        }
    }
    if let Some(session) = current {
        results.tests.extend(session.tests);
        source.incomplete(results, "it ends before its totals");
    }
}

impl Session {
    fn read(&mut self, line: &str) {
        if heading(line, '=').is_some() {
            self.is_past_progress = true;
            self.is_in_account = false;
        } else if heading(line, '!').is_some() {
            self.was_stopped = true;
        } else if !self.is_past_progress {
            self.read_progress(line);
        } else if let Some(title) = heading(line, '_') {
            self.accounts.push((title.to_owned(), String::new()));
            self.is_in_account = true;
        } else if heading(line, '-').is_some() {
            self.is_in_account = false;
        } else if let Some((_, text)) = self.accounts.last_mut().filter(|_| self.is_in_account) {
            text.extend([line, "\n"]);
        }
    }

    fn read_progress(&mut self, line: &str) {
        if let Some((_, counts)) = line
            .split_once("collected ")
            .filter(|_| self.selected.is_none())
        {
            let count = |part: &str| number(part.split(' ').next()?);
            let deselected = counts
                .split(" / ")
                .find(|part| part.ends_with(" deselected"))
                .and_then(count);
            self.selected =
                count(counts).map(|all| all.saturating_sub(deselected.unwrap_or_default()));
        } else if line.starts_with("[gw") {
            // pytest-xdist puts the status first.
            let rest = line.split_once("] ").map_or("", |(_, rest)| rest);
            let rest = rest
                .strip_prefix('[')
                .and_then(|rest| rest.split_once("] "))
                .map_or(rest, |(_, rest)| rest);
            if let Some((status, (_, id))) = status(rest).zip(rest.split_once(' ')) {
                self.record(id.trim_end(), status);
            }
        } else if let Some((id, rest)) = split_id(line) {
            self.waiting = None;
            match status(rest).or_else(|| last_status(rest)) {
                Some(status) => self.record(id, status),
                None => self.waiting = Some(id.to_owned()),
            }
        } else if let Some(status) = last_status(line)
            && let Some(id) = self.waiting.take()
        {
            self.record(&id, status);
        }
    }

    fn record(&mut self, id: &str, (_, word, outcome): Status) {
        let Some(outcome) = outcome else { return };
        *self.seen.entry(word).or_default() += 1;
        let index = *self
            .indexes
            .entry(id.to_owned())
            .or_insert(self.tests.len());
        if let Some(test) = self.tests.get_mut(index) {
            test.outcome = test.outcome.max(outcome);
        } else {
            let leaf_start = id
                .split('[')
                .next()
                .and_then(|name| name.rfind("::"))
                .map_or(0, |at| at + "::".len());
            let suite = id.split("::").next().unwrap_or_default().to_owned();
            self.tests.push(Test {
                suite,
                name: id.to_owned(),
                leaf_start,
                outcome,
                ..Test::default()
            });
        }
    }

    fn finish(mut self, totals: &[(&str, usize)], source: &Source, results: &mut Results) {
        let total = |word: &str| {
            totals
                .iter()
                .find(|(known, _)| known.trim_end_matches('s') == word)
                .map_or(0, |(_, count)| *count)
        };
        let mut accounts = HashMap::<&str, VecDeque<&str>>::new();
        let mut unloaded = 0;
        for (title, text) in &self.accounts {
            if let Some(path) = title.strip_prefix("ERROR collecting ") {
                unloaded += 1;
                results
                    .load_error(Test::new("", path, Outcome::Failed).explained(explanation(text)));
            } else {
                let title = title
                    .strip_prefix("ERROR at ")
                    .and_then(|rest| rest.split_once(" of "))
                    .map_or(&**title, |(_, title)| title);
                let title = if title.ends_with(')') {
                    title.split(" (").next().unwrap_or(title)
                } else {
                    title
                };
                accounts.entry(title).or_default().push_back(text);
            }
        }
        let ran = self.tests.len();
        for test in self.tests.drain(..) {
            let title = (test.outcome == Outcome::Failed).then(|| {
                let classes = test
                    .scope()
                    .split_once("::")
                    .map_or("", |(_, classes)| classes);
                classes.replace("::", ".") + test.leaf()
            });
            let account = title.and_then(|title| accounts.get_mut(&*title)?.pop_front());
            results.tests.push(match account {
                Some(text) => test.explained(explanation(text)),
                None => test,
            });
        }

        let seen = |word| self.seen.get(word).copied().unwrap_or_default();
        // Modules and subtests that are skipped add to the totals, and have no line.
        let agrees = ["passed", "xpassed", "failed"]
            .into_iter()
            .all(|word| seen(word) == total(word))
            && ["skipped", "xfailed"]
                .into_iter()
                .all(|word| seen(word) <= total(word))
            && seen("error") + unloaded == total("error");
        if ran == 0 && total("passed") + total("failed") > 0 {
            results.fault(
                Fault::Unknown,
                format!("pytest's output does not name the tests. {}", FORMAT.how),
            );
        } else if !agrees || self.selected.is_some_and(|selected| ran > selected) {
            source.incomplete(results, "its tests disagree with its totals");
        } else if ran == 0 && unloaded > 0 {
            results.advise(
                "pytest runs nothing after a load error: add `--continue-on-collection-errors`",
            );
        } else if self
            .selected
            .map_or(self.was_stopped, |selected| ran < selected)
        {
            results.fault(
                Fault::Incomplete,
                "pytest stopped before its last test. If a failure stopped it, add `--maxfail=0`",
            );
        }
    }
}

fn explanation(text: &str) -> (String, Option<Place>) {
    trace::python(text).unwrap_or_else(|| trace::stack(text, ""))
}

/// The status that `text` starts with.
fn status(text: &str) -> Option<Status> {
    let word = text.split([' ', '(', '[']).next()?;
    STATUSES.into_iter().find(|(known, ..)| *known == word)
}

/// The status after what a test printed. A line of the live log starts with a level, and is none.
fn last_status(text: &str) -> Option<Status> {
    let text = text
        .strip_suffix(']')
        .and_then(|text| text.rsplit_once(" ["))
        .map_or(text, |(text, _)| text)
        .trim_end();
    let text = if text.ends_with(')') {
        text.split(" (").next()?
    } else {
        text
    };
    STATUSES
        .into_iter()
        .rfind(|(known, ..)| text.ends_with(known))
}

/// Splits `path::name[any text] REST`.
fn split_id(line: &str) -> Option<(&str, &str)> {
    let (path, name) = line.split_once("::")?;
    if !path.contains('.')
        || path.starts_with(' ')
        || (path.contains(' ') && !path.to_ascii_lowercase().ends_with("py"))
    {
        return None;
    }
    let end = match name.find([' ', '['])? {
        end if name[end..].starts_with(' ') => end,
        _ => {
            let ends = || name.match_indices("] ").map(|(at, _)| at + 1);
            ends()
                .find(|&end| status(&name[end + 1..]).is_some())
                .or_else(|| ends().next())?
        }
    };
    Some((&line[..path.len() + "::".len() + end], &name[end + 1..]))
}
