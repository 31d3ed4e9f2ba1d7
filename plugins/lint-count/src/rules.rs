//! Checks the problems against the options, and writes the report.

use goalpost_sdk::{Inputs, Report, Status, text::counted};

use crate::{
    Options,
    pairing::mark_new,
    problem::{Blocks, Problem, Run, Severity},
};

pub fn check(
    options: &Options,
    mut baseline: Option<Run>,
    now: &Run,
    inputs: &dyn Inputs,
) -> Report {
    let can_compare = baseline.as_ref().is_some_and(Run::is_complete);
    if let Some(baseline) = &mut baseline {
        // Build errors are dropped, so that they do not raise the number of problems that is
        // allowed. The other problems of a broken run are a lower bound on what the baseline had.
        baseline
            .problems
            .retain(|problem| problem.blocks != Blocks::OtherFiles);
    }
    let is_new = match &baseline {
        Some(baseline) => mark_new(&baseline.problems, &now.problems, inputs),
        None => vec![true; now.problems.len()],
    };
    let mut problems: Vec<_> = now.problems.iter().zip(is_new).collect();
    let is_comparing = options.no_increase && can_compare;

    let mut failures = Vec::new();
    if let Some(reason) = why_incomplete(now, &problems, is_comparing) {
        failures.push(reason.to_owned());
    }
    failures.extend(broken_limits(options, baseline.as_ref(), now, can_compare));
    let status = Status::pass_if(failures.is_empty());

    let errors = now.count(Severity::Error);
    let warnings = now.count(Severity::Warning);
    let summary = if now.problems.is_empty() && !now.is_complete() {
        "the linter gave no usable result".to_owned()
    } else {
        let totals = [counted(errors, "error"), counted(warnings, "warning")];
        let mut clauses = vec![totals.join(", ")];
        clauses.extend(failures);
        if is_comparing && status == Status::Pass {
            clauses.push("no more than at the baseline".to_owned());
        }
        clauses.join("; ")
    };

    // The key ends with the location and the message to make the order stable, because Cargo and
    // `go vet` report problems in the order that their jobs finish.
    problems.sort_by_key(|&(problem, is_new)| {
        let is_old = options.no_increase && !is_new;
        (
            is_old,
            problem.blocks,
            problem.severity,
            &problem.path,
            problem.line,
            &problem.message,
        )
    });
    let findings = problems
        .iter()
        .map(|(problem, is_new)| problem.finding(*is_new && can_compare));
    Report::new(status, summary)
        .count("errors", errors)
        .count("warnings", warnings)
        .findings(now.run_errors.iter().cloned().chain(findings))
}

/// Says why the counts may be too low, if they may. Each of `problems` comes with whether it is
/// new.
fn why_incomplete(
    now: &Run,
    problems: &[(&Problem, bool)],
    is_comparing: bool,
) -> Option<&'static str> {
    let has_new = |blocks| {
        problems
            .iter()
            .any(|(problem, is_new)| *is_new && problem.blocks == blocks)
    };
    if !now.is_complete() {
        Some("the linter did not finish, so there may be more")
    } else if has_new(Blocks::OwnFile) {
        Some("the linter could not parse a file, so there may be more")
    } else if is_comparing && has_new(Blocks::Dependents) {
        Some("a new error stopped the build, so there may be more")
    } else {
        None
    }
}

/// Returns a clause of the summary for each limit that is exceeded.
fn broken_limits(
    options: &Options,
    baseline: Option<&Run>,
    now: &Run,
    can_compare: bool,
) -> Vec<String> {
    let default_max_errors = if options.no_increase { None } else { Some(0) };
    let mut broken = Vec::new();
    let mut needs_baseline = false;
    for (severity, noun, max) in [
        (
            Severity::Error,
            "error",
            options.max_errors.or(default_max_errors),
        ),
        (Severity::Warning, "warning", options.max_warnings),
    ] {
        let count = now.count(severity);
        match max {
            Some(0) if count > 0 => broken.push(format!("no {noun} is allowed")),
            Some(max) if count > max => {
                broken.push(format!("over the limit of {}", counted(max, noun)));
            }
            _ => {}
        }
        let before = baseline.map_or(0, |baseline| baseline.count(severity));
        if options.no_increase && count > before {
            if can_compare {
                broken.push(format!("up from {} at the baseline", counted(before, noun)));
            } else {
                needs_baseline = true;
            }
        }
    }
    if needs_baseline {
        broken.push("no whole run at the baseline to compare with".to_owned());
    }
    broken
}
