//! What one test binary printed, from `running N tests` to `test result:`.
//!
//! Tests can print anything, so no line is believed alone. Captured output is never read for
//! results, and the names, the list of failures and the totals must all agree.

use std::collections::{HashMap, HashSet};

use crate::results::{Fault, Outcome, Place, Results, Test, tally};

pub const SUMMARY: &str = "test result: ";
const MESSAGE_LINES: usize = 12;

#[derive(Default)]
pub struct Block {
    announced: usize,
    entries: Vec<Entry>,
    part: Part,
    /// The names under the latest `failures:`.
    listed: Vec<String>,
    captured: HashMap<String, Captured>,
    saw_foreign_summary: bool,
    totals: Option<Totals>,
}

#[derive(Default, PartialEq)]
enum Part {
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

/// What a failed test printed.
#[derive(Default)]
pub struct Captured {
    lines: Vec<String>,
    place: Option<Place>,
    is_complete: bool,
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

    /// Whether `running N tests` here is something that a test printed, and not the next binary
    /// starting after this one crashed.
    pub fn quotes_tests(&self) -> bool {
        self.part != Part::Progress || self.saw_foreign_summary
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
            if fits && !matches!(self.part, Part::CapturedBy(_)) {
                self.totals = Some(totals);
                return;
            }
            self.saw_foreign_summary = true;
        }
        let heading = line
            .strip_prefix("---- ")
            .and_then(|rest| rest.strip_suffix(" stdout ----"));
        match (line, heading, &self.part) {
            ("failures:", ..) => {
                self.part = Part::FailureList;
                self.listed.clear();
            }
            ("successes:", ..) => {
                self.part = Part::Other;
                self.listed.clear();
            }
            (.., Part::Progress) => self.entries.extend(Entry::parse(line)),
            (_, Some(id), _) => self.part = Part::CapturedBy(id.to_owned()),
            (.., Part::CapturedBy(id)) => self.captured.entry(id.clone()).or_default().read(line),
            (.., Part::FailureList) => self
                .listed
                .extend(line.strip_prefix("    ").map(str::to_owned)),
            (.., Part::Other) => {}
        }
    }

    /// `output_size` bounds the number of tests that can be real.
    pub fn finish(mut self, binary: &str, output_size: u64, results: &mut Results) {
        let mut seen = HashSet::new();
        self.entries
            .retain(|entry| seen.insert(entry.title.clone()));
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
            tests.extend(self.entries.iter().map(|entry| {
                let is_listed = failed.contains(without_mode(&entry.title).0);
                self.test(
                    binary,
                    &entry.title,
                    if is_listed {
                        Outcome::Failed
                    } else {
                        entry.outcome()
                    },
                )
            }));
        }

        if tally(&tests) == [totals.passed, totals.failed, totals.ignored] {
            results.tests.append(&mut tests);
        } else {
            results.fault(
                Fault::Incomplete,
                format!("the results of {subject} disagree with its totals"),
            );
        }
    }

    /// Keeps what is known, which a later run is compared with.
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
        results.fault(Fault::Incomplete, message);
    }

    fn test(&self, binary: &str, title: &str, outcome: Outcome) -> Test {
        let (id, mode) = without_mode(title);
        let mut test = Test {
            suite: binary.to_owned(),
            name: id.to_owned(),
            outcome,
            ..Test::default()
        };
        if let Some(captured) = self.captured.get(id).filter(|_| outcome == Outcome::Failed) {
            test = test.explained(captured.explanation());
        }
        if let Some((place, item)) = doctest(title) {
            // A doctest that is only compiled is another test than the one that ran.
            test.name = format!("{}::{item}(doctest{mode})", place.path);
            test.place = Some(place);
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

    /// What a test prints can displace its status. The totals then confirm that it passed.
    fn outcome(&self) -> Outcome {
        match self.status.split(',').next() {
            Some("ignored") => Outcome::Skipped,
            Some("FAILED") => Outcome::Failed,
            _ => Outcome::Passed,
        }
    }
}

impl Captured {
    pub fn explanation(&self) -> (String, Option<Place>) {
        (self.lines.join("\n"), self.place.clone())
    }

    /// Keeps the first panic's message, or else the last lines.
    pub fn read(&mut self, line: &str) {
        let panic = line
            .strip_prefix("thread '")
            .and_then(|rest| rest.split_once(" panicked at "));
        if self.is_complete || line.is_empty() {
            return;
        }
        if line.starts_with("note: run with `RUST_BACKTRACE") || line == "stack backtrace:" {
            self.is_complete = true;
        } else if let Some((_, place)) = panic.filter(|_| self.place.is_none()) {
            self.place = Place::parse(place);
            self.lines.clear();
        } else if self.lines.len() < MESSAGE_LINES {
            self.lines.push(line.to_owned());
        } else if self.place.is_none() {
            self.lines.remove(0);
            self.lines.push(line.to_owned());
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

/// Splits a title into the name under `failures:`, and a mark if the test is only compiled.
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

/// Reads `src/lib.rs - add (line 4)`. The item is empty, or ends with a space.
fn doctest(title: &str) -> Option<(Place, &str)> {
    let (path, rest) = without_mode(title).0.split_once(" - ")?;
    let (item, line) = rest.strip_suffix(')')?.rsplit_once("(line ")?;
    Some((
        Place {
            path: path.to_owned(),
            line: Some(line.parse().ok()?),
        },
        item,
    ))
}
