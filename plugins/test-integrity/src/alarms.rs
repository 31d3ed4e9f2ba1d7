//! What the rules have found.

use std::collections::BTreeSet;

use goalpost_sdk::Finding;

#[derive(Default)]
pub struct Alarms {
    /// These fail the check.
    pub shortcuts: Vec<Finding>,
    /// These fail it only with `strict`.
    pub notes: Vec<Finding>,
    places: BTreeSet<(String, usize)>,
}

impl Alarms {
    /// One mark may skip many tests, so a line is reported once. Line 0 stands for the file.
    pub fn shortcut(&mut self, path: &str, line: usize, message: impl Into<String>) {
        if line == 0 || self.places.insert((path.to_owned(), line)) {
            self.shortcuts.push(Finding::new(message).at(path).line(line));
        }
    }

    pub fn note(&mut self, path: &str, line: usize, message: impl Into<String>) {
        self.notes.push(Finding::new(message).at(path).line(line));
    }
}
