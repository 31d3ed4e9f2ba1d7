//! What a review looked at, and what it cost.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// How many files have changed since the baseline.
    pub files: usize,
    /// How many of those were not shown whole, such as a binary or a secret one.
    pub unseen_files: usize,
    /// The first few of them.
    pub unseen: Vec<String>,
    /// How many parts of the change were reviewed, each in a conversation of its own.
    pub parts: u32,
    #[serde(flatten)]
    pub cost: ReviewCost,
    pub elapsed_seconds: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewCost {
    /// The number of replies.
    pub steps: u32,
    pub tokens: u64,
    /// The reviewer reached a bound, and was told to answer by what it had seen.
    pub was_cut_short: bool,
}

impl Review {
    pub fn add(&mut self, part: ReviewCost) {
        self.parts += 1;
        self.cost.steps += part.steps;
        self.cost.tokens += part.tokens;
        self.cost.was_cut_short |= part.was_cut_short;
    }
}
