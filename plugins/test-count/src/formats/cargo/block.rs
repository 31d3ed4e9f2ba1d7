//! Reads what one test binary printed, from `running N tests` to `test result:`.
//!
//! A test can print anything, so no single line is trusted. Captured output is never searched for
//! results, and the names, the list of failures and the totals must all agree.

use std::collections::{HashMap, HashSet};

use super::captured::Captured;
use crate::results::{Counts, Outcome, Results, RunError, SourceLocation, Test};

pub const SUMMARY: &str = "test result: ";

#[derive(Default)]
pub struct Block {
    /// The N of `running N tests`.
    announced: usize,
    entries: Vec<Entry>,
    section: Section,
    /// The names under the latest `failures:`.
    listed: Vec<String>,
    captured: HashMap<String, Captured>,
    /// Whether there was a `test result:` line that does not fit this block, and so was printed by
    /// a test.
    saw_printed_summary: bool,
    totals: Option<Totals>,
}

#[derive(Default, PartialEq)]
enum Section {
    #[default]
    Progress,
    FailureList,
    CapturedBy(String),
    Other,
}

/// A `test NAME ... STATUS` line.
struct Entry {
    title: String,
    status: String,
    /// Whether something that a test printed came before it on its line.
    is_embedded: bool,
}

#[derive(Clone, Copy)]
struct Totals {
    passed: usize,
    failed: usize,
    ignored: usize,
}

impl Block {
    pub fn open(line: &str) -> Option<Self> {
        let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
        let announced = count.parse().ok()?;
        matches!(noun, "test" | "tests").then(|| Self {
            announced,
            ..Self::default()
        })
    }

    pub fn is_open(&self) -> bool {
        self.totals.is_none()
    }

    /// Returns whether a `running N tests` line at this point was printed by a test. If not, this
    /// binary has crashed and the next one is starting.
    pub fn is_in_test_output(&self) -> bool {
        self.section != Section::Progress || self.saw_printed_summary
    }

    pub fn has_failures(&self) -> bool {
        self.totals.is_some_and(|totals| totals.failed > 0)
    }

    pub fn is_doctests(&self) -> bool {
        self.entries
            .first()
            .is_some_and(|entry| doctest(&entry.title).is_some())
    }

    pub fn is_named_binary(&self) -> bool {
        self.entries.iter().any(|entry| !entry.is_embedded) && !self.is_doctests()
    }

    pub fn read(&mut self, line: &str) {
        if let Some(totals) = Totals::parse(line) {
            let sum = totals
                .passed
                .saturating_add(totals.failed)
                .saturating_add(totals.ignored);
            let fits = sum == self.announced && totals.failed == self.listed.len();
            if fits && !matches!(self.section, Section::CapturedBy(_)) {
                self.totals = Some(totals);
                return;
            }
            self.saw_printed_summary = true;
        }
        let heading = line
            .strip_prefix("---- ")
            .and_then(|rest| rest.strip_suffix(" stdout ----"));
        match (line, heading, &self.section) {
            ("failures:", ..) => {
                self.section = Section::FailureList;
                self.listed.clear();
            }
            ("successes:", ..) => {
                self.section = Section::Other;
                self.listed.clear();
            }
            (.., Section::Progress) => self.entries.extend(Entry::parse(line)),
            (_, Some(id), _) => self.section = Section::CapturedBy(id.to_owned()),
            (.., Section::CapturedBy(id)) => {
                self.captured.entry(id.clone()).or_default().read(line);
            }
            (.., Section::FailureList) => self
                .listed
                .extend(line.strip_prefix("    ").map(str::to_owned)),
            (.., Section::Other) => {}
        }
    }

    /// Adds the block's tests to `results`. Each test prints at least a byte, so `output_size` caps
    /// how many unnamed tests a garbled count can create.
    pub fn finish(mut self, binary: &str, output_size: u64, results: &mut Results) {
        self.drop_repeated_entries();
        if self.entries.len() != self.announced {
            self.entries.retain(|entry| !entry.is_embedded);
        }
        let subject = if binary.is_empty() {
            "a test binary"
        } else {
            binary
        };
        let Some(totals) = self.totals else {
            return self.finish_cut_off(binary, subject, results);
        };

        let mut tests = Vec::new();
        if self.entries.is_empty() && self.announced as u64 <= output_size {
            tests.extend(
                self.listed
                    .iter()
                    .map(|id| self.test(binary, id, Outcome::Failed)),
            );
            for (outcome, count) in [
                (Outcome::Passed, totals.passed),
                (Outcome::Skipped, totals.ignored),
            ] {
                tests.extend((0..count).map(|_| self.test(binary, "", outcome)));
            }
            if self.announced > 0 {
                results.advise(
                    "`-q` hides the names of the tests, so they are compared by number alone",
                );
            }
        } else {
            let failed: HashSet<_> = self.listed.iter().map(String::as_str).collect();
            for entry in &self.entries {
                let (id, _) = without_mode(&entry.title);
                let outcome = if failed.contains(id) {
                    Outcome::Failed
                } else {
                    entry.outcome()
                };
                tests.push(self.test(binary, &entry.title, outcome));
            }
        }

        let expected = Counts {
            passed: totals.passed,
            failed: totals.failed,
            skipped: totals.ignored,
        };
        if Counts::of(&tests) == expected {
            results.tests.append(&mut tests);
        } else {
            results.add_error(
                RunError::Incomplete,
                format!("the results of {subject} disagree with its totals"),
            );
        }
    }

    fn drop_repeated_entries(&mut self) {
        let mut titles = HashSet::new();
        self.entries
            .retain(|entry| titles.insert(entry.title.clone()));
    }

    /// Handles a block that has no totals. The tests that it did list are kept, so that a later run
    /// can be compared with them.
    fn finish_cut_off(&self, binary: &str, subject: &str, results: &mut Results) {
        let mut message = format!("{subject} crashed, exited early or was cut off");
        for entry in &self.entries {
            let mut outcome = entry.outcome();
            if outcome == Outcome::Passed && entry.status != "ok" {
                message.extend([" during ", &entry.title]);
                outcome = Outcome::Failed;
            }
            results.tests.push(self.test(binary, &entry.title, outcome));
        }
        results.add_error(RunError::Incomplete, message);
    }

    fn test(&self, binary: &str, title: &str, outcome: Outcome) -> Test {
        let (id, mode) = without_mode(title);
        let mut test = Test {
            suite: binary.to_owned(),
            name: id.to_owned(),
            outcome,
            ..Test::default()
        };
        if outcome == Outcome::Failed
            && let Some(captured) = self.captured.get(id)
        {
            test = test.with_explanation(captured.explanation());
        }
        if let Some((location, item)) = doctest(title) {
            // The mode is part of the name, so that making a doctest compile-only counts as
            // removing the one that ran.
            test.name = format!("{}::{item}(doctest{mode})", location.path);
            test.location = Some(location);
        }
        test.leaf_start = test.name.rfind("::").map_or(0, |at| at + "::".len());
        test
    }
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let (before, status) = line
            .split_once(" ... ")
            .or_else(|| Some((line.strip_suffix(" ...")?, "")))?;
        let (title, is_embedded) = match before.strip_prefix("test ") {
            Some(title) => (title, false),
            None => (before.rsplit_once("test ")?.1, true),
        };
        Some(Self {
            title: title.to_owned(),
            status: status.to_owned(),
            is_embedded,
        })
    }

    /// An unknown status counts as a pass, because what a test prints can push `ok` off its line.
    /// The totals are checked afterwards.
    fn outcome(&self) -> Outcome {
        match self.status.split(',').next() {
            Some("ignored") => Outcome::Skipped,
            Some("FAILED") => Outcome::Failed,
            _ => Outcome::Passed,
        }
    }
}

impl Totals {
    fn parse(line: &str) -> Option<Self> {
        let (_verdict, counts) = line.strip_prefix(SUMMARY)?.split_once(". ")?;
        let count = |word| {
            counts
                .split("; ")
                .find_map(|part| part.strip_suffix(word)?.parse::<usize>().ok())
        };
        Some(Self {
            passed: count(" passed")?.checked_add(count(" measured")?)?,
            failed: count(" failed")?,
            ignored: count(" ignored")?,
        })
    }
}

/// Splits a title into the name that is listed under `failures:`, and a suffix that is not empty if
/// the test is only compiled.
fn without_mode(title: &str) -> (&str, &str) {
    let modes = [
        (" - should panic", ""),
        (" - compile fail", ", compile fail"),
        (" - compile", ", compile"),
    ];
    let split = |(suffix, mark)| Some((title.strip_suffix(suffix)?, mark));
    modes
        .into_iter()
        .find_map(split)
        .unwrap_or((title.trim_end(), ""))
}

/// Parses a title such as `src/lib.rs - add (line 4)`. The item's name is empty, or ends with a
/// space.
fn doctest(title: &str) -> Option<(SourceLocation, &str)> {
    let (path, rest) = without_mode(title).0.split_once(" - ")?;
    let (item, line) = rest.strip_suffix(')')?.rsplit_once("(line ")?;
    Some((
        SourceLocation {
            path: path.to_owned(),
            line: Some(line.parse().ok()?),
        },
        item,
    ))
}
