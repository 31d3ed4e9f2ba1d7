//! Judgements that ask no model. Like a model, they leave pending and final checks to the rules.

use crate::goal::{CheckResult, Judgement, Part, Status, Verdict};

/// `--evaluator none`.
pub fn by_checks(checks: &[CheckResult]) -> Judgement {
    let part = |check: &CheckResult| Part {
        requirement: check.name.clone(),
        evidence: check.summary.clone(),
        met: !matches!(check.status, Status::Fail | Status::Error),
    };
    let parts: Vec<Part> = checks.iter().filter(|check| check.required).map(part).collect();
    let unmet: Vec<&str> = parts.iter().filter(|part| !part.met).map(|part| part.requirement.as_str()).collect();
    let (verdict, reason) = match unmet.as_slice() {
        [] => (Verdict::Met, "Every required check passes.".to_owned()),
        names => (Verdict::NotMet, format!("These required checks do not pass: {}.", names.join(", "))),
    };
    Judgement { parts, reason, verdict }
}

/// `loop`. The phrase must be the whole last line, so that mentioning it ends nothing.
pub fn by_phrase(phrase: Option<&str>, reply: &str) -> Judgement {
    let last_line = reply.trim_end().lines().last().unwrap_or_default().trim();
    let Some(phrase) = phrase.filter(|phrase| *phrase == last_line) else {
        return Judgement { parts: Vec::new(), reason: "The loop goes on.".to_owned(), verdict: Verdict::NotMet };
    };
    let part =
        Part { requirement: "The reply ends with the phrase.".to_owned(), evidence: phrase.to_owned(), met: true };
    Judgement { parts: vec![part], reason: format!("The worker said \"{phrase}\"."), verdict: Verdict::Met }
}
