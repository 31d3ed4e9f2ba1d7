//! What the rules have found.

use std::collections::BTreeSet;

use goalpost_sdk::Finding;

#[derive(Default)]
pub struct Alarms {
    /// These fail the check.
    pub shortcuts: Vec<Finding>,
    /// These fail it only with `strict`.
    pub notes: Vec<Finding>,
    /// These never fail it.
    pub mentions: Vec<Finding>,
    /// How many test files changed that no rule reads.
    pub unread_files: usize,
    /// How many tests are gone without that being a shortcut.
    pub dropped_tests: usize,
    places: BTreeSet<(String, usize)>,
}

impl Alarms {
    /// One mark may skip many tests, so a line is reported once. Line 0 stands for the file.
    pub fn shortcut(&mut self, path: &str, line: usize, message: impl Into<String>) {
        if line == 0 || self.places.insert((path.to_owned(), line)) {
            self.shortcuts
                .push(Finding::new(message).at(path).line(line));
        }
    }

    pub fn note(&mut self, path: &str, line: usize, message: impl Into<String>) {
        self.notes.push(Finding::new(message).at(path).line(line));
    }

    pub fn unread(&mut self, path: &str, message: String) {
        self.unread_files += 1;
        self.mentions.push(Finding::new(message).at(path));
    }

    /// The lines that a file lost may have been assertions, so `strict` refuses it.
    pub fn unread_loss(&mut self, path: &str, message: String) {
        self.unread_files += 1;
        self.note(path, 0, message);
    }

    /// The findings that `other` does not have.
    pub fn missing_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Finding> {
        let key = |finding: &'a Finding| (&finding.path, finding.line, &finding.message);
        let known: BTreeSet<_> = other.findings().map(key).collect();
        self.findings()
            .filter(move |finding| !known.contains(&key(finding)))
    }

    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.shortcuts
            .iter()
            .chain(&self.notes)
            .chain(&self.mentions)
    }
}
