//! Holds the counts to the limits, and says where they break them.

use std::{cmp::Reverse, collections::BTreeSet};

use goalpost_sdk::{
    ChangeKind, Finding, Inputs, Report, Result, Revision, Status,
    text::{counted, listed},
};

use crate::{
    census::Census,
    count::{self, Content, Tally},
    options::{Options, Unit},
};

const SHOWN_BINARIES: usize = 5;

struct Audit<'a> {
    options: &'a Options,
    inputs: &'a dyn Inputs,
    now: &'a Census,
    /// One clause of the summary for each limit.
    clauses: Vec<String>,
    broken: bool,
    offending: BTreeSet<String>,
    findings: Vec<Finding>,
}

pub fn judge(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
    let now = Census::take(options, inputs, Revision::Current)?;
    let total = now.total();
    let files = inputs.files(Revision::Current).len() - now.binaries.len();
    let mut audit = Audit {
        options,
        inputs,
        now: &now,
        clauses: Vec::new(),
        broken: false,
        offending: BTreeSet::new(),
        findings: Vec::new(),
    };

    if files == 0 && options.unit() != Unit::Files {
        audit.state(false, "`files` matches no text file".to_owned());
    }
    audit.lost_files();
    audit.each_file();
    if options.no_increase {
        audit.no_increase(&Census::take(options, inputs, Revision::Baseline)?);
    }
    audit.bounds(total);
    if audit.clauses.is_empty() {
        audit.clauses.push("no limit is set".to_owned());
    }
    audit.allowed_removals();
    audit.unread_files();

    let mut measure = audit.amount(total);
    if let Some(pattern) = &options.pattern {
        let link = if options.unit() == Unit::Matches {
            "of"
        } else {
            "with"
        };
        measure = format!("{measure} {link} `{}`", pattern.as_str());
    }
    if options.reads_content() {
        measure = format!("{measure} in {}", counted(files, "file"));
    }
    let summary = format!("{measure}: {}", audit.clauses.join("; "));
    Ok(Report::new(Status::pass_if(!audit.broken), summary)
        .count("total", total)
        .count("files", files)
        .count("offending", audit.offending.len())
        .findings(audit.findings))
}

impl Audit<'_> {
    fn amount(&self, count: usize) -> String {
        counted(count, self.options.unit().noun())
    }

    fn state(&mut self, holds: bool, clause: String) {
        self.broken |= !holds;
        self.clauses.push(clause);
    }

    fn blame(&mut self, path: &str, message: String) {
        self.offending.insert(path.to_owned());
        self.findings.push(Finding::new(message).at(path));
    }

    /// Points at the matches in a file that has too many, unless another limit did.
    fn blame_matches(&mut self, path: &str, tally: &Tally, message: Option<String>) {
        let first_time = self.offending.insert(path.to_owned());
        let all_shown = tally.samples.len() == tally.count;
        let message =
            message.or_else(|| (first_time && !all_shown).then(|| self.amount(tally.count)));
        self.findings
            .extend(message.map(|message| Finding::new(message).at(path)));
        if first_time {
            let sample = |(line, text): &(usize, String)| Finding::new(text).at(path).line(*line);
            self.findings.extend(tally.samples.iter().map(sample));
        }
    }

    /// A file does not meet a limit by leaving the count.
    fn lost_files(&mut self) {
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
            let mattered = match count::scan(options, &before) {
                Some(Content::Binary) => !options.reads_content(),
                Some(Content::Counted(_)) => true,
                None => must_stay,
            };
            if mattered {
                lost += 1;
                self.blame(path, message.to_owned());
            }
        }
        if lost > 0 {
            self.state(
                false,
                format!("{} removed or no longer text", counted(lost, "file")),
            );
        }
    }

    fn allowed_removals(&mut self) {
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

    /// A tree may hold thousands of images, so they share one finding.
    fn unread_files(&mut self) {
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

    fn each_file(&mut self) {
        let (now, inputs) = (self.now, self.inputs);
        if let Some(min) = self.options.each_min {
            let mut short = 0;
            for path in inputs.paths().filter(|path| !now.is_binary(path)) {
                let count = now.count_in(path);
                if count < min {
                    short += 1;
                    self.blame(
                        path,
                        format!("{}, needs at least {min}", self.amount(count)),
                    );
                }
            }
            self.state(
                short == 0,
                format!("{} with fewer than {min}", counted(short, "file")),
            );
        }
        if let Some(max) = self.options.each_max {
            let over = largest_first(now, |_, count| count > max);
            for (path, tally) in &over {
                let message = format!("{}, at most {max} allowed", self.amount(tally.count));
                self.blame_matches(path, tally, Some(message));
            }
            let files = counted(over.len(), "file");
            self.state(over.is_empty(), format!("{files} with more than {max}"));
        }
    }

    fn no_increase(&mut self, before: &Census) {
        let allowed = before.total();
        if self.now.total() <= allowed {
            return self.state(true, format!("no more than the baseline's {allowed}"));
        }
        self.state(false, format!("up from the baseline's {allowed}"));
        for (path, tally) in largest_first(self.now, |path, count| count > before.count_in(path)) {
            let message = format!(
                "{}, up from {}",
                self.amount(tally.count),
                before.count_in(path)
            );
            self.blame_matches(path, tally, Some(message));
        }
    }

    fn bounds(&mut self, total: usize) {
        if let Some(min) = self.options.min {
            let verb = if total >= min { "meets" } else { "below" };
            self.state(total >= min, format!("{verb} the minimum of {min}"));
        }
        if let Some(max) = self.options.max {
            let verb = if total <= max { "within" } else { "above" };
            self.state(total <= max, format!("{verb} the maximum of {max}"));
            for (path, tally) in largest_first(self.now, |_, _| total > max) {
                self.blame_matches(path, tally, None);
            }
        }
    }
}

fn largest_first(census: &Census, offends: impl Fn(&str, usize) -> bool) -> Vec<&(String, Tally)> {
    let tallies = census.tallies.iter();
    let mut chosen: Vec<_> = tallies
        .filter(|(path, tally)| offends(path, tally.count))
        .collect();
    chosen.sort_by_key(|(_, tally)| Reverse(tally.count));
    chosen
}
