//! What `python -m unittest -v` prints, and Django's runner with it.
//!
//! What a test prints can displace its status, so failures are taken from the list at the end.

use std::{collections::HashMap, mem};

use super::{Format, Source, number};
use crate::{
    results::{Fault, Outcome, Results, Test},
    trace,
};

pub const FORMAT: Format = Format {
    name: "unittest -v",
    opens: |line| {
        ran(line).is_some()
            || Title::parse(line).is_some_and(|(title, rest)| {
                title.method.starts_with("test") && rest.starts_with(" ... ")
            })
    },
    closes: |line| verdict(line).is_some(),
    read,
    how: "For unittest, add `-v`, and `-b` if the tests print.",
};

const RULE_WIDTH: usize = 70;

fn ran(line: &str) -> Option<usize> {
    let (count, rest) = line.strip_prefix("Ran ")?.split_once(' ')?;
    let time = rest
        .strip_prefix("tests in ")
        .or_else(|| rest.strip_prefix("test in "))?;
    time.strip_suffix('s')?
        .parse::<f32>()
        .ok()
        .and(number(count))
}

/// The counts in the last line, such as `FAILED (failures=1, skipped=2)`.
fn verdict(line: &str) -> Option<&str> {
    let rest = ["OK", "FAILED", "NO TESTS RAN"]
        .iter()
        .find_map(|word| line.strip_prefix(word))?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix(" (")?.strip_suffix(')')
    }
}

fn is_rule(line: &str, mark: u8) -> bool {
    line.len() == RULE_WIDTH && line.bytes().all(|byte| byte == mark)
}

/// `method (module.Class)`, where Python 3.11 and later repeat the method after the class.
struct Title<'a> {
    method: &'a str,
    class: &'a str,
}

impl<'a> Title<'a> {
    fn parse(line: &'a str) -> Option<(Self, &'a str)> {
        let (method, rest) = line.split_once(' ')?;
        let (class, rest) = rest.strip_prefix('(')?.split_once(')')?;
        if method.is_empty() || class.contains(' ') {
            return None;
        }
        let class = class
            .strip_suffix(method)
            .and_then(|class| class.strip_suffix('.'))
            .unwrap_or(class);
        Some((Self { method, class }, rest))
    }

    fn is_fixture(&self) -> bool {
        matches!(
            self.method,
            "setUpClass" | "setUpModule" | "tearDownClass" | "tearDownModule"
        )
    }

    fn is_unloaded(&self) -> bool {
        self.class.starts_with("unittest.loader.")
    }

    fn test(&self) -> Test {
        let class = if self.is_unloaded() { "" } else { self.class };
        Test {
            suite: class.to_owned(),
            ..Test::new(class, self.method, Outcome::Passed)
        }
    }
}

#[derive(Default)]
struct Run {
    tests: Vec<Test>,
    /// Whether the last test has yet to get its status.
    is_waiting: bool,
    skips: usize,
    unexpected_successes: usize,
    /// The heading and text of each failure.
    accounts: Vec<(String, String)>,
    follows_rule: bool,
    ran: Option<usize>,
}

fn read(source: &Source, results: &mut Results) {
    let mut run = Run::default();
    for line in source.content.lines() {
        match verdict(line.trim_end()).filter(|_| run.ran.is_some()) {
            Some(counts) => mem::take(&mut run).finish(counts, source, results),
            None => run.read(line.trim_end()),
        }
    }
    if run.ran.is_some() || !run.tests.is_empty() {
        source.incomplete(results, "it ends before its totals");
    }
}

impl Run {
    fn read(&mut self, line: &str) {
        let heading = line
            .strip_prefix("FAIL: ")
            .or_else(|| line.strip_prefix("ERROR: "));
        if let Some(heading) = heading.filter(|_| self.follows_rule) {
            self.accounts.push((heading.to_owned(), String::new()));
        } else if let Some(count) = ran(line) {
            self.ran = Some(count);
        } else if is_rule(line, b'=')
            || is_rule(line, b'-')
            || line.starts_with("UNEXPECTED SUCCESS: ")
        {
        } else if let Some((_, text)) = self.accounts.last_mut() {
            text.extend([line, "\n"]);
        } else {
            self.read_progress(line);
        }
        self.follows_rule = is_rule(line, b'=');
    }

    fn read_progress(&mut self, mut line: &str) {
        // Before Python 3.11, a test with a failed subtest leaves its line open for the next.
        while let Some((title, rest)) =
            Title::parse(line).filter(|(_, rest)| rest.is_empty() || rest.starts_with(" ..."))
        {
            self.is_waiting = !title.is_fixture();
            if self.is_waiting {
                self.tests.push(title.test());
            }
            line = rest.trim_start_matches(" ...").trim_start();
        }
        let is_subtest = line.starts_with("  ");
        let mut statuses = [line].into_iter().chain(
            line.match_indices(" ... ")
                .map(|(at, dots)| &line[at + dots.len()..]),
        );
        let outcome = statuses.find_map(|status| match status {
            "ok" | "FAIL" | "ERROR" => Some(Outcome::Passed),
            _ if status.starts_with("skipped '") || status.starts_with("skipped \"") => {
                Some(Outcome::Skipped)
            }
            _ if status.ends_with("expected failure") => Some(Outcome::Skipped),
            _ if status.ends_with("unexpected success") => Some(Outcome::Failed),
            _ => None,
        });
        let Some(outcome) = outcome else { return };
        self.skips += usize::from(outcome == Outcome::Skipped);
        self.unexpected_successes += usize::from(outcome == Outcome::Failed);
        if let Some(test) = self
            .tests
            .last_mut()
            .filter(|_| self.is_waiting && !is_subtest)
        {
            test.outcome = outcome;
            self.is_waiting = outcome == Outcome::Passed;
        }
    }

    fn finish(mut self, counts: &str, source: &Source, results: &mut Results) {
        let count = |word| {
            counts
                .split(", ")
                .find_map(|part| number(part.strip_prefix(word)?))
                .unwrap_or_default()
        };
        let (listed, ran) = (self.tests.len(), self.ran.unwrap_or_default());
        if listed == 0 && ran > 0 {
            return results.fault(
                Fault::Unknown,
                format!("unittest's output does not name the tests. {}", FORMAT.how),
            );
        }
        let indexes: HashMap<_, _> = self
            .tests
            .iter()
            .enumerate()
            .map(|(index, test)| (test.name.clone(), index))
            .collect();
        let mut is_test = vec![true; listed];
        let mut agrees = ran == listed
            && self.accounts.len() == count("failures=").saturating_add(count("errors="))
            && self.skips == count("skipped=").saturating_add(count("expected failures="))
            && self.unexpected_successes == count("unexpected successes=");
        for (heading, text) in self.accounts.iter().rev() {
            let Some((title, _)) = Title::parse(heading) else {
                agrees = false;
                continue;
            };
            let explanation = trace::python(text).unwrap_or_else(|| trace::stack(text, ""));
            let failed = Test {
                outcome: Outcome::Failed,
                ..title.test()
            }
            .explained(explanation);
            match indexes.get(&failed.name) {
                _ if title.is_fixture() && title.method.starts_with("setUp") => {
                    results.load_error(Test {
                        name: title.class.to_owned(),
                        leaf_start: 0,
                        ..failed
                    });
                }
                _ if title.is_fixture() => results.outside_error(&failed),
                Some(&index) if title.is_unloaded() => {
                    is_test[index] = false;
                    results.load_error(failed);
                }
                Some(&index) => self.tests[index] = failed,
                None => agrees = false,
            }
        }
        results.tests.extend(
            self.tests
                .into_iter()
                .zip(is_test)
                .filter_map(|(test, is_test)| is_test.then_some(test)),
        );
        if !agrees {
            source.incomplete(results, "its tests disagree with its totals");
        }
    }
}
