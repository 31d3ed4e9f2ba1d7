//! What the user says "done" means.

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::hint::hinted;

/// The limit for a condition, and for a message to the worker.
pub const MAX_CHARACTERS: usize = 4000;

const TURN_LIMIT_CLAUSES: [&str; 2] = [
    r"(?-u:\b)or\s+stop\s+after\s+([0-9]+)\s+turns?(?-u:\b)",
    r"או\s+לעצור\s+אחרי\s+([0-9]+)\s+סיבובים",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Condition(pub(super) String);

impl Condition {
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim().replace("\r\n", "\n");
        match text.chars().count() {
            0 => Err(hinted(
                "the condition is empty",
                "say what done means: goalpost run \"all tests pass\"",
            )),
            1..=MAX_CHARACTERS => Ok(Self(text)),
            length => Err(hinted(
                format!("the condition has {length} characters, and the limit is {MAX_CHARACTERS}"),
                "put the details in a file, and name that file in the condition",
            )),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The N of "or stop after N turns". The "or" matters: without it the words may describe the
    /// work, as in "the game must stop after 3 turns".
    pub fn turn_limit(&self) -> Option<u32> {
        // Most conditions have no such clause, and building the pattern costs more than this test.
        let text = self.0.to_lowercase();
        if !text.contains("stop") && !text.contains("לעצור") {
            return None;
        }
        let clause = Regex::new(&TURN_LIMIT_CLAUSES.join("|")).expect("a valid pattern");
        let (_, [turns]) = clause.captures_iter(&text).last()?.extract();
        turns.parse().ok().filter(|turns| *turns > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::Condition;

    #[test]
    fn length_is_counted_in_characters() {
        assert!(Condition::new(&"ש".repeat(4000)).is_ok());
        assert!(Condition::new(&"a".repeat(4001)).is_err());
        assert!(Condition::new(" \n").is_err());
    }

    #[test]
    fn reads_the_turn_limit() {
        for (text, limit) in [
            ("tests pass, or stop after 20 turns", Some(20)),
            ("Tests pass. Or Stop  after 1 turn.", Some(1)),
            ("הבדיקות עוברות, או לעצור אחרי 7 סיבובים", Some(7)),
            ("the game must stop after 3 turns", None),
            ("make the motor stop after 3 turns", None),
            ("or stop after 0 turns", None),
            ("or stop after 5 minutes", None),
        ] {
            assert_eq!(Condition::new(text).unwrap().turn_limit(), limit, "{text}");
        }
    }
}
