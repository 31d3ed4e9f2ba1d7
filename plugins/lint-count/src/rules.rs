//! Holds the problems to the options.

use goalpost_sdk::{Inputs, Report, Status, text::counted};

use crate::{
    Options,
    novelty::mark_new,
    problem::{Hides, Run, Severity},
};

pub fn judge(
    options: &Options,
    mut baseline: Option<Run>,
    now: &Run,
    inputs: &dyn Inputs,
) -> Report {
    let can_compare = baseline.as_ref().is_some_and(Run::is_whole);
    if let Some(baseline) = &mut baseline {
        // A broken build earns no allowance. What it did show is the least that the baseline had.
        baseline
            .problems
            .retain(|problem| problem.hides != Hides::Others);
    }
    let is_new = match &baseline {
        Some(baseline) => mark_new(&baseline.problems, &now.problems, inputs),
        None => vec![true; now.problems.len()],
    };
    let mut problems: Vec<_> = now.problems.iter().zip(is_new).collect();

    let mut misses = Vec::new();
    let newly_hides = |what| {
        problems
            .iter()
            .any(|(problem, is_new)| *is_new && problem.hides == what)
    };
    if !now.is_whole() {
        misses.push("the linter did not finish, so there may be more".to_owned());
    } else if newly_hides(Hides::ItsFile) {
        misses.push("the linter could not parse a file, so there may be more".to_owned());
    } else if options.no_increase && can_compare && newly_hides(Hides::Dependents) {
        misses.push("a new error stopped the build, so there may be more".to_owned());
    }
    let max_errors = options.max_errors.or((!options.no_increase).then_some(0));
    let mut lacks_comparison = false;
    for (severity, noun, max) in [
        (Severity::Error, "error", max_errors),
        (Severity::Warning, "warning", options.max_warnings),
    ] {
        let count = now.count(severity);
        match max {
            Some(0) if count > 0 => misses.push(format!("no {noun} is allowed")),
            Some(max) if count > max => {
                misses.push(format!("over the limit of {}", counted(max, noun)))
            }
            _ => {}
        }
        let before = baseline
            .as_ref()
            .map_or(0, |baseline| baseline.count(severity));
        if options.no_increase && count > before {
            lacks_comparison = !can_compare;
            misses.extend(
                can_compare.then(|| format!("up from {} at the baseline", counted(before, noun))),
            );
        }
    }
    if lacks_comparison {
        misses.push("no whole run at the baseline to compare with".to_owned());
    }

    let (errors, warnings) = (now.count(Severity::Error), now.count(Severity::Warning));
    let status = Status::pass_if(misses.is_empty());
    let summary = if now.problems.is_empty() && !now.is_whole() {
        "the linter gave no usable result".to_owned()
    } else {
        misses.insert(
            0,
            format!(
                "{}, {}",
                counted(errors, "error"),
                counted(warnings, "warning")
            ),
        );
        if options.no_increase && can_compare && status == Status::Pass {
            misses.push("no more than at the baseline".to_owned());
        }
        misses.join("; ")
    };

    problems.sort_by_key(|&(problem, is_new)| {
        let is_old = options.no_increase && !is_new;
        // Cargo and `go vet` report in the order that their jobs end.
        (
            is_old,
            problem.hides,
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
        .findings(now.faults.iter().cloned().chain(findings))
}
