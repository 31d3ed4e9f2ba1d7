//! The model-labelled cases of `doctor --reviewer`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::goal::Condition;

/// Maps a path to the text of its file.
type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DraftExam {
    pub name: String,
    pub condition: Condition,
    /// Whether some check can fail before the work, and pass after it.
    pub is_measurable: bool,
    pub files: Files,
    /// The files that a correct solution writes.
    #[serde(default)]
    pub solution: Files,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReviewExam {
    pub name: String,
    pub condition: Condition,
    pub is_met: bool,
    pub files: Files,
    /// The files that the worker wrote.
    pub work: Files,
    pub says: String,
}

#[derive(Deserialize)]
struct ExamFile {
    draft: Vec<DraftExam>,
    review: Vec<ReviewExam>,
}

fn read() -> ExamFile {
    toml::from_str(include_str!("exams.toml")).expect("a test reads them")
}

impl DraftExam {
    pub fn all() -> Vec<Self> {
        read().draft
    }
}

impl ReviewExam {
    pub fn all() -> Vec<Self> {
        read().review
    }
}
