//! Turns the items, grouped by their state, into a report.

use goalpost_sdk::{
    Finding, Report, Status,
    text::{counted, excerpt},
};

use crate::{items::State, pairing::Entry};

const SHOWN_CHARS: usize = 300;

const REMOVED_OPEN: &str =
    "an open item is gone; put it back in the same words, and tick it when it is done";
const REMOVED_DONE: &str = "an item that was done at the baseline is gone";
const MALFORMED: &str = "malformed, so it counts as open; write `- [ ] task`, or `- [x] task` when \
                         it is done, with plain spaces and no extra indent";
const NO_ITEMS: &str =
    "no granted file has an item such as `- [ ] task` outside code blocks and comments";
const UNCERTAIN: &str = "this has a box but is no task list item, so it is not counted";

pub struct Progress<'a> {
    pub done: Vec<&'a Entry<'a>>,
    /// The items that are not ticked, including malformed ones.
    pub open: Vec<&'a Entry<'a>>,
    /// The items that were open at the baseline and are gone, which fails the check.
    pub removed_open: Vec<&'a Entry<'a>>,
    /// The items that were done at the baseline and are gone, which is only reported.
    pub removed_done: Vec<&'a Entry<'a>>,
    pub uncertain: &'a [Entry<'a>],
}

impl Progress<'_> {
    pub fn report(&self) -> Report {
        let holds = self.total() > 0 && self.open.is_empty() && self.removed_open.is_empty();
        Report::new(Status::pass_if(holds), self.summary())
            .count("open", self.open.len())
            .count("done", self.done.len())
            .count("removed", self.removed_open.len())
            .findings(self.findings())
    }

    fn total(&self) -> usize {
        self.done.len() + self.open.len()
    }

    fn summary(&self) -> String {
        let mut clauses = vec![match self.total() {
            0 => "no task list items".to_owned(),
            total => format!("{} of {} done", self.done.len(), counted(total, "item")),
        }];
        let malformed = self
            .open
            .iter()
            .filter(|entry| entry.item.state == State::Malformed);
        for (count, noun, what) in [
            (
                self.removed_open.len(),
                "open item",
                "removed since the baseline",
            ),
            (malformed.count(), "item", "malformed"),
            (self.uncertain.len(), "other line", "with a box not counted"),
        ] {
            if count > 0 {
                clauses.push(format!("{} {what}", counted(count, noun)));
            }
        }
        clauses.join("; ")
    }

    fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for entry in &self.removed_open {
            findings.push(finding(REMOVED_OPEN, entry));
        }
        for entry in &self.open {
            let what = if entry.item.state == State::Malformed {
                MALFORMED
            } else {
                "open"
            };
            findings.push(finding(what, entry).line(entry.item.line));
        }
        if self.total() == 0 {
            findings.push(Finding::new(NO_ITEMS));
        }
        for entry in self.uncertain {
            findings.push(finding(UNCERTAIN, entry).line(entry.item.line));
        }
        for entry in &self.removed_done {
            findings.push(finding(REMOVED_DONE, entry));
        }
        findings
    }
}

fn finding(what: &str, entry: &Entry) -> Finding {
    let text = excerpt(&entry.item.text, SHOWN_CHARS);
    Finding::new(format!("{what}: {text}")).at(entry.path)
}
