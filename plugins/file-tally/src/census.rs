//! The counts of all the granted files at one revision.

use goalpost_sdk::{Fact, Inputs, Result, Revision, Scan};

use crate::{
    FileTally,
    count::{Content, Tally},
    options::Options,
};

/// Both lists are sorted by path.
#[derive(Default)]
pub struct Census {
    /// The files in which something counts.
    pub tallies: Vec<(String, Tally)>,
    pub binaries: Vec<String>,
}

impl Census {
    pub fn take(options: &Options, inputs: &dyn Inputs, at: Revision) -> Result<Self> {
        let mut census = Self::default();
        if options.reads_content() {
            for Fact { path, value } in FileTally::facts(inputs, at)? {
                match value {
                    Content::Binary => census.binaries.push(path),
                    Content::Counted(tally) => census.tallies.push((path, tally)),
                }
            }
        } else {
            let one = || Tally {
                count: 1,
                samples: Vec::new(),
            };
            census.tallies.extend(
                inputs
                    .files(at)
                    .iter()
                    .map(|file| (file.path.clone(), one())),
            );
        }
        Ok(census)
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
