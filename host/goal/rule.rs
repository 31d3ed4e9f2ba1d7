//! Weighs the evaluator's verdict against the checks' results.

use super::{CheckResult, EvaluatorVerdict, Part, Status, Verdict};

/// Why the evaluator's verdict does not stand, or does not stand yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Objection {
    /// The verdict counts as `not_met`, for this reason.
    Overruled(String),
    /// The goal is met if the pending checks pass.
    PendingChecks,
    /// The goal is met if the `when = "final"` checks pass.
    FinalChecks,
}

/// `None` means that the verdict stands.
pub fn find_objection(
    answer: &EvaluatorVerdict,
    checks: &[CheckResult],
    overrides_condition: bool,
) -> Option<Objection> {
    match answer.verdict {
        Verdict::Met => objection_to_met(answer, checks),
        Verdict::Limit if overrides_condition => {
            let reason = "The user has replaced the condition's turn limit, so the work goes on.";
            Some(Objection::Overruled(reason.to_owned()))
        }
        _ => None,
    }
}

fn objection_to_met(answer: &EvaluatorVerdict, checks: &[CheckResult]) -> Option<Objection> {
    let is_blocked_by = |status| {
        checks
            .iter()
            .any(|check| check.blocks() && check.status == status)
    };
    if is_blocked_by(Status::Fail) || is_blocked_by(Status::Error) {
        let names = required_names(checks, |status| {
            matches!(status, Status::Fail | Status::Error)
        });
        let reason = format!("These required checks do not pass: {names}.");
        return Some(Objection::Overruled(reason));
    }
    if answer.parts.is_empty() {
        let reason = "The evaluator said met, but gave no evidence for any requirement.";
        return Some(Objection::Overruled(reason.to_owned()));
    }
    if let Some(part) = answer.parts.iter().find(|part| !part.met) {
        return Some(Objection::Overruled(unmet_part(part)));
    }
    if is_blocked_by(Status::Pending) {
        Some(Objection::PendingChecks)
    } else if checks.iter().any(|check| check.status == Status::Skipped) {
        Some(Objection::FinalChecks)
    } else {
        None
    }
}

/// What holds once the reviewer has answered the evaluator's `verdict`. `None` means that both say
/// met, which the checks may still overrule.
pub(super) fn after_review(
    verdict: &EvaluatorVerdict,
    review: &EvaluatorVerdict,
) -> Option<EvaluatorVerdict> {
    let reason = match review.verdict {
        Verdict::Blocked | Verdict::Impossible => return Some(review.clone()),
        Verdict::NotMet | Verdict::Limit => review.reason.clone(),
        Verdict::Met if verdict.verdict != Verdict::Met => format!(
            "The evaluator said {}, and the reviewer finds nothing in the way: {} Show that the work is done.",
            verdict.verdict, review.reason
        ),
        Verdict::Met => match review.parts.iter().find(|part| !part.met) {
            Some(part) => unmet_part(part),
            None if review.parts.is_empty() => {
                "The reviewer said met, but gave no evidence for any requirement.".to_owned()
            }
            None => return None,
        },
    };
    Some(EvaluatorVerdict {
        parts: review.parts.clone(),
        reason,
        verdict: Verdict::NotMet,
    })
}

fn unmet_part(part: &Part) -> String {
    format!(
        "This requirement is not met: {} ({})",
        part.requirement, part.evidence
    )
}

/// The names of the required checks whose status is `wanted`, separated by commas.
pub(super) fn required_names(checks: &[CheckResult], wanted: impl Fn(Status) -> bool) -> String {
    let chosen = checks
        .iter()
        .filter(|check| check.required && wanted(check.status));
    let names: Vec<&str> = chosen.map(|check| check.name.as_str()).collect();
    names.join(", ")
}

/// Stands in for the evaluator when the checks alone decide. Like a model, it leaves pending and
/// final checks to [`find_objection`].
pub(super) fn by_checks(checks: &[CheckResult]) -> EvaluatorVerdict {
    let part = |check: &CheckResult| Part {
        requirement: check.name.clone(),
        evidence: check.summary.clone(),
        met: !matches!(check.status, Status::Fail | Status::Error),
    };
    let mut parts: Vec<Part> = checks
        .iter()
        .filter(|check| check.required)
        .map(part)
        .collect();
    if parts.is_empty() {
        // Only `check` gets here, since a goal that nothing could decide is refused.
        parts.push(Part {
            requirement: "No check is required.".to_owned(),
            evidence: String::new(),
            met: true,
        });
    }
    let unmet = parts.iter().filter(|part| !part.met);
    let unmet: Vec<&str> = unmet.map(|part| part.requirement.as_str()).collect();
    let (verdict, reason) = match unmet.as_slice() {
        [] => (Verdict::Met, "Every required check passes.".to_owned()),
        names => (
            Verdict::NotMet,
            format!("These required checks do not pass: {}.", names.join(", ")),
        ),
    };
    EvaluatorVerdict {
        parts,
        reason,
        verdict,
    }
}

/// Stands in for the evaluator in a `loop`. The phrase must be the whole last line of the reply,
/// so that a worker which only mentions it does not end the loop.
pub fn by_phrase(phrase: Option<&str>, reply: &str) -> EvaluatorVerdict {
    let last_line = reply.trim_end().lines().last().unwrap_or_default().trim();
    if phrase != Some(last_line) {
        return EvaluatorVerdict {
            parts: Vec::new(),
            reason: "The loop goes on.".to_owned(),
            verdict: Verdict::NotMet,
        };
    }
    let part = Part {
        requirement: "The reply ends with the phrase.".to_owned(),
        evidence: last_line.to_owned(),
        met: true,
    };
    EvaluatorVerdict {
        parts: vec![part],
        reason: format!("The worker said \"{last_line}\"."),
        verdict: Verdict::Met,
    }
}
