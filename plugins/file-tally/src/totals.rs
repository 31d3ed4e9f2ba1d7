//! Collects the counts of all the granted files at one revision.

use goalpost_sdk::{Fact, Inputs, Result, Revision, Scan};

use crate::{
    FileTally,
    count::{Content, Tally},
    options::Options,
};

/// The count for each file. Both lists are sorted by path.
#[derive(Default)]
pub struct Totals {
    /// The files whose count is above zero.
    pub tallies: Vec<(String, Tally)>,
    pub binaries: Vec<String>,
}

impl Totals {
    pub fn collect(options: &Options, inputs: &dyn Inputs, at: Revision) -> Result<Self> {
        let mut totals = Self::default();
        if options.reads_content() {
            for Fact { path, value } in FileTally::facts(inputs, at)? {
                match value {
                    Content::Binary => totals.binaries.push(path),
                    Content::Counted(tally) => totals.tallies.push((path, tally)),
                }
            }
        } else {
            for file in inputs.files(at) {
                let tally = Tally {
                    count: 1,
                    samples: Vec::new(),
                };
                totals.tallies.push((file.path.clone(), tally));
            }
        }
        Ok(totals)
    }

    pub fn total(&self) -> usize {
        self.tallies.iter().map(|(_, tally)| tally.count).sum()
    }

    pub fn count_in(&self, path: &str) -> usize {
        let found = self
            .tallies
            .binary_search_by(|(known, _)| known.as_str().cmp(path));
        found.map_or(0, |index| self.tallies[index].1.count)
    }

    pub fn is_binary(&self, path: &str) -> bool {
        self.binaries
            .binary_search_by(|known| known.as_str().cmp(path))
            .is_ok()
    }
}
