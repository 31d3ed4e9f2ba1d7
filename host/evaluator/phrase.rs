//! The judgement of a `loop`, which asks no model.

use crate::goal::{EvaluatorVerdict, Part, Verdict};

/// The phrase must be the whole last line, so that mentioning it ends nothing.
pub fn by_phrase(phrase: Option<&str>, reply: &str) -> EvaluatorVerdict {
    let last_line = reply.trim_end().lines().last().unwrap_or_default().trim();
    let Some(phrase) = phrase.filter(|phrase| *phrase == last_line) else {
        return EvaluatorVerdict {
            parts: Vec::new(),
            reason: "The loop goes on.".to_owned(),
            verdict: Verdict::NotMet,
        };
    };
    let part = Part {
        requirement: "The reply ends with the phrase.".to_owned(),
        evidence: phrase.to_owned(),
        met: true,
    };
    EvaluatorVerdict {
        parts: vec![part],
        reason: format!("The worker said \"{phrase}\"."),
        verdict: Verdict::Met,
    }
}
