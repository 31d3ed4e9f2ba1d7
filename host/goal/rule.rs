//! What a judgement is worth beside the checks' results.

use super::{CheckResult, EvaluatorVerdict, Part, Status, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Stands,
    /// The judgement counts as `not_met`, for this reason.
    Overruled(String),
    /// Only pending checks stand between here and met.
    Wait,
    /// Only the `when = "final"` checks stand between here and met.
    RunFinalChecks,
}

/// Weighs the evaluator's judgement against the checks.
pub fn rule(
    judgement: &EvaluatorVerdict,
    checks: &[CheckResult],
    overrides_condition: bool,
) -> Ruling {
    match judgement.verdict {
        Verdict::Met => rule_on_met(judgement, checks),
        Verdict::Limit if overrides_condition => Ruling::Overruled(
            "The user has replaced the condition's turn limit, so the work goes on.".to_owned(),
        ),
        _ => Ruling::Stands,
    }
}

fn rule_on_met(judgement: &EvaluatorVerdict, checks: &[CheckResult]) -> Ruling {
    let has = |status| {
        checks
            .iter()
            .any(|check| check.blocks() && check.status == status)
    };
    if has(Status::Fail) || has(Status::Error) {
        let names = names(checks, |status| {
            matches!(status, Status::Fail | Status::Error)
        });
        return Ruling::Overruled(format!("These required checks do not pass: {names}."));
    }
    if judgement.parts.is_empty() {
        return Ruling::Overruled(
            "The evaluator said met, but gave no evidence for any requirement.".to_owned(),
        );
    }
    if let Some(part) = judgement.parts.iter().find(|part| !part.met) {
        return Ruling::Overruled(format!(
            "This requirement is not met: {} ({})",
            part.requirement, part.evidence
        ));
    }
    if has(Status::Pending) {
        Ruling::Wait
    } else if checks.iter().any(|check| check.status == Status::Skipped) {
        Ruling::RunFinalChecks
    } else {
        Ruling::Stands
    }
}

pub(super) fn names(checks: &[CheckResult], wanted: impl Fn(Status) -> bool) -> String {
    let chosen = checks
        .iter()
        .filter(|check| check.required && wanted(check.status));
    chosen
        .map(|check| check.name.as_str())
        .collect::<Vec<_>>()
        .join(", ")
}

/// The judgement when the checks alone decide. Like a model's, it leaves pending and final checks to [`rule`].
pub fn by_checks(checks: &[CheckResult]) -> EvaluatorVerdict {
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
    let unmet: Vec<&str> = parts
        .iter()
        .filter(|part| !part.met)
        .map(|part| part.requirement.as_str())
        .collect();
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
