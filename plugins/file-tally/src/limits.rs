//! Checks the counts against the limits, and reports the files that break them.

use std::{cmp::Reverse, collections::BTreeSet};

use goalpost_sdk::{
    ChangeKind, Finding, Inputs, Report, Result, Revision, Status,
    text::{counted, listed},
};

use crate::{
    count::{self, Content, Tally},
    options::{Options, Unit},
    totals::Totals,
};

const SHOWN_BINARIES: usize = 5;

/// Applies one limit after another, and collects the parts of the report.
struct LimitChecker<'a> {
    options: &'a Options,
    inputs: &'a dyn Inputs,
    now: &'a Totals,
    /// One clause of the summary for each limit.
    clauses: Vec<String>,
    has_failed: bool,
    offending: BTreeSet<String>,
    findings: Vec<Finding>,
}

pub fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
    let now = Totals::collect(options, inputs, Revision::Current)?;
    let total = now.total();
    let files = inputs.files(Revision::Current).len() - now.binaries.len();
    let mut checker = LimitChecker {
        options,
        inputs,
        now: &now,
        clauses: Vec::new(),
        has_failed: false,
        offending: BTreeSet::new(),
        findings: Vec::new(),
    };

    if files == 0 && options.unit() != Unit::Files {
        checker.add_clause(false, "`files` matches no text file".to_owned());
    }
    checker.check_lost_files();
    checker.check_each_file();
    if options.no_increase {
        checker.check_no_increase(&Totals::collect(options, inputs, Revision::Baseline)?);
    }
    checker.check_total(total);
    if checker.clauses.is_empty() {
        checker.clauses.push("no limit is set".to_owned());
    }
    checker.note_allowed_removals();
    checker.note_binary_files();

    let mut measure = checker.amount(total);
    // A plain word reads well in the sentence. Any other pattern goes after it.
    let (word, regex) = match options.pattern.as_ref().map(|pattern| pattern.as_str()) {
        Some(text) if text.chars().all(char::is_alphanumeric) => (Some(text), None),
        other => (None, other),
    };
    if let Some(word) = word {
        let link = if options.unit() == Unit::Matches {
            "of"
        } else {
            "with"
        };
        measure = format!("{measure} {link} `{word}`");
    }
    if options.reads_content() {
        measure = format!("{measure} in {}", counted(files, "file"));
    }
    checker
        .clauses
        .extend(regex.map(|regex| format!("the pattern is `{regex}`")));
    let summary = format!("{measure}: {}", checker.clauses.join("; "));
    Ok(Report::new(Status::pass_if(!checker.has_failed), summary)
        .count("total", total)
        .count("files", files)
        .count("offending", checker.offending.len())
        .findings(checker.findings))
}

impl LimitChecker<'_> {
    fn amount(&self, count: usize) -> String {
        counted(count, self.options.unit().noun())
    }

    fn add_clause(&mut self, holds: bool, clause: String) {
        self.has_failed |= !holds;
        self.clauses.push(clause);
    }

    fn report_file(&mut self, path: &str, message: String) {
        self.offending.insert(path.to_owned());
        self.findings.push(Finding::new(message).at(path));
    }

    /// Reports a file that has too many matches. Its samples are listed only once, even if it
    /// breaks several limits.
    fn report_matches(&mut self, path: &str, tally: &Tally, message: Option<String>) {
        let is_first_report = self.offending.insert(path.to_owned());
        let are_all_sampled = tally.samples.len() == tally.count;
        if let Some(message) = message {
            self.findings.push(Finding::new(message).at(path));
        } else if is_first_report && !are_all_sampled {
            self.findings
                .push(Finding::new(self.amount(tally.count)).at(path));
        }
        if is_first_report {
            for (line, text) in &tally.samples {
                self.findings.push(Finding::new(text).at(path).line(*line));
            }
        }
    }

    /// Fails for a file that was removed or became binary, since that would otherwise be a way to
    /// meet a limit.
    fn check_lost_files(&mut self) {
        let options = self.options;
        let must_stay = options.each_min.is_some();
        if !must_stay && self.now.binaries.is_empty() {
            return;
        }
        let mut lost = 0;
        for change in self.inputs.changes() {
            let path = change.path.as_str();
            let message = match change.kind {
                ChangeKind::Removed if must_stay && !options.allow_removed.matches(path) => {
                    "removed, but every file must stay and meet the minimum"
                }
                ChangeKind::Modified if self.now.is_binary(path) => {
                    "was text, and now has a NUL byte, so it cannot be counted"
                }
                _ => continue,
            };
            let before = self
                .inputs
                .read(Revision::Baseline, path)
                .unwrap_or_default();
            let was_counted = match count::scan(options, &before) {
                Some(Content::Binary) => !options.reads_content(),
                Some(Content::Counted(_)) => true,
                None => must_stay,
            };
            if was_counted {
                lost += 1;
                self.report_file(path, message.to_owned());
            }
        }
        if lost > 0 {
            self.add_clause(
                false,
                format!("{} removed or no longer text", counted(lost, "file")),
            );
        }
    }

    fn note_allowed_removals(&mut self) {
        if self.options.each_min.is_none() {
            return;
        }
        let mut allowed = self.inputs.changes();
        allowed.retain(|change| {
            change.kind == ChangeKind::Removed && self.options.allow_removed.matches(&change.path)
        });
        if !allowed.is_empty() {
            let what = "removed, which `allow-removed` excuses";
            self.clauses
                .push(format!("{} {what}", counted(allowed.len(), "file")));
            self.findings.extend(
                allowed
                    .into_iter()
                    .map(|change| Finding::new(what).at(change.path)),
            );
        }
    }

    /// Reports the binary files in a single finding, because a workspace may hold thousands of
    /// images.
    fn note_binary_files(&mut self) {
        let binaries = &self.now.binaries;
        if !binaries.is_empty() {
            let files = counted(binaries.len(), "binary file");
            self.clauses.push(format!("{files} not read"));
            self.findings.push(Finding::new(format!(
                "{files} not read: {}",
                listed(binaries, SHOWN_BINARIES)
            )));
        }
    }

    fn check_each_file(&mut self) {
        let now = self.now;
        let inputs = self.inputs;
        if let Some(min) = self.options.each_min {
            let mut short = 0;
            for path in inputs.paths().filter(|path| !now.is_binary(path)) {
                let count = now.count_in(path);
                if count < min {
                    short += 1;
                    self.report_file(
                        path,
                        format!("{}, needs at least {min}", self.amount(count)),
                    );
                }
            }
            self.add_clause(
                short == 0,
                format!("{} with fewer than {min}", counted(short, "file")),
            );
        }
        if let Some(max) = self.options.each_max {
            let over = largest_first(now, |_, count| count > max);
            for (path, tally) in &over {
                let message = format!("{}, at most {max} allowed", self.amount(tally.count));
                self.report_matches(path, tally, Some(message));
            }
            let files = counted(over.len(), "file");
            self.add_clause(over.is_empty(), format!("{files} with more than {max}"));
        }
    }

    fn check_no_increase(&mut self, before: &Totals) {
        let allowed = before.total();
        if self.now.total() <= allowed {
            return self.add_clause(true, format!("no more than the baseline's {allowed}"));
        }
        self.add_clause(false, format!("up from the baseline's {allowed}"));
        for (path, tally) in largest_first(self.now, |path, count| count > before.count_in(path)) {
            let message = format!(
                "{}, up from {}",
                self.amount(tally.count),
                before.count_in(path)
            );
            self.report_matches(path, tally, Some(message));
        }
    }

    fn check_total(&mut self, total: usize) {
        if let Some(min) = self.options.min {
            let verb = if total >= min { "meets" } else { "below" };
            self.add_clause(total >= min, format!("{verb} the minimum of {min}"));
        }
        if let Some(max) = self.options.max {
            let verb = if total <= max { "within" } else { "above" };
            self.add_clause(total <= max, format!("{verb} the maximum of {max}"));
            for (path, tally) in largest_first(self.now, |_, _| total > max) {
                self.report_matches(path, tally, None);
            }
        }
    }
}

fn largest_first(totals: &Totals, offends: impl Fn(&str, usize) -> bool) -> Vec<&(String, Tally)> {
    let tallies = totals.tallies.iter();
    let mut chosen: Vec<_> = tallies
        .filter(|(path, tally)| offends(path, tally.count))
        .collect();
    chosen.sort_by_key(|(_, tally)| Reverse(tally.count));
    chosen
}
