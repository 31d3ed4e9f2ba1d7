//! Checks the measured coverage against the options, and writes the report.

use std::{cmp::Reverse, collections::HashSet};

use goalpost_sdk::{
    Check, Finding, Inputs, Output, Report, Result, Revision, Status,
    text::{counted, listed},
};

use crate::{
    Coverage, Options,
    formats::{Run, read_all},
    measure::{File, Files, Ratio, file_name},
    scope::Scope,
    unmeasured,
};

const SHOWN_FILES: usize = 30;
const SHOWN_RANGES: usize = 25;
const SHOWN_NAMES: usize = 10;

pub fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
    let outputs = inputs.commands()?;
    let baseline_outputs = inputs.outputs(Revision::Baseline).unwrap_or_default();
    let is_whole_report = inputs.globs() == Coverage::FILES;
    let read = |outputs, at| read_all(outputs, &Scope::new(inputs, at, is_whole_report));

    let Run {
        mut files,
        left_out,
        errors,
    } = read(&outputs, Revision::Current);
    if !errors.is_empty() {
        let report = Report::new(Status::Fail, "no whole coverage report");
        return Ok(with_metrics(report, Ratio::default()).findings(errors));
    }
    if Ratio::of(&files).total == 0 {
        return Ok(nothing_in_scope(&left_out, inputs));
    }
    let baseline_run = read(&baseline_outputs, Revision::Baseline);
    let has_baseline = baseline_run.errors.is_empty() && !baseline_outputs.is_empty();
    let baseline = has_baseline.then_some(baseline_run.files);

    let mut findings = Vec::new();
    let mut failures = Vec::new();
    for output in outputs.iter().filter(|output| output.exit_code != 0) {
        let exit = format!("{} exited with {}", output.label(), output.exit_code);
        findings.push(Finding::new(format!(
            "{exit}, so its report may leave out code that did not load"
        )));
        let is_same_failure = |old: &Output| old.name == output.name && old.exit_code != 0;
        let failed_before = has_baseline && baseline_outputs.iter().any(is_same_failure);
        if !failed_before && !output.reports_failed_test() {
            failures.push(exit);
            findings.extend(output.tails());
        }
    }
    if let Some(baseline) = &baseline {
        findings.extend(restore_dropped(&mut files, baseline, inputs));
    }

    let ratio = Ratio::of(&files);
    failures.extend(broken_limits(
        options,
        ratio,
        baseline.as_ref().map(Ratio::of),
    ));
    let status = Status::pass_if(failures.is_empty());

    let unit = if files.values().all(File::has_statements) {
        "statements"
    } else {
        "lines"
    };
    let mut summary = vec![format!(
        "{ratio} of {unit} covered ({} of {})",
        ratio.covered, ratio.total
    )];
    summary.extend(failures);
    if !left_out.is_empty() {
        let paths = counted(left_out.len(), "reported path");
        summary.push(format!("{paths} outside `files` left out"));
    }
    findings.extend(least_covered(&files));

    let unmeasured = unmeasured::sources(inputs, &files);
    if !unmeasured.is_empty() {
        // With the default `files` they stay out of the summary, because a whole project has
        // scripts and config that nobody expects in a report.
        if !is_whole_report {
            let sources = counted(unmeasured.len(), "source file");
            summary.push(format!("{sources} not in the report"));
        }
        let names = listed(&unmeasured, SHOWN_NAMES);
        findings.push(Finding::new(format!(
            "not in the report, so not measured: {names}"
        )));
    }
    Ok(with_metrics(Report::new(status, summary.join("; ")), ratio).findings(findings))
}

/// Returns a clause of the summary for each of `min` and `no-decrease` that is not met.
fn broken_limits(options: &Options, now: Ratio, baseline: Option<Ratio>) -> Vec<String> {
    let mut broken = Vec::new();
    if let Some(min) = options.min
        && now.percent() < min
    {
        broken.push(format!("below the minimum of {min}%"));
    }
    if options.no_decrease {
        match baseline {
            Some(before) if now.percent() < before.percent() => {
                let Ratio { covered, total } = before;
                broken.push(format!(
                    "down from {before} at the baseline ({covered} of {total})"
                ));
            }
            None if now.missed() > 0 => {
                broken.push("no report at the baseline to compare with".to_owned());
            }
            _ => {}
        }
    }
    broken
}

fn nothing_in_scope(reported: &[String], inputs: &dyn Inputs) -> Report {
    let granted: Vec<_> = inputs.paths().collect();
    let granted = if granted.is_empty() {
        "no file".to_owned()
    } else {
        listed(&granted, SHOWN_NAMES)
    };
    let message = format!(
        "`files` grants {granted}, and the report has {}. Have the command measure the granted \
         files, or correct `files`.",
        listed(reported, SHOWN_NAMES)
    );
    let report = Report::new(Status::Fail, "the report measures nothing in `files`");
    with_metrics(report, Ratio::default()).findings([Finding::new(message)])
}

fn with_metrics(report: Report, ratio: Ratio) -> Report {
    report
        .metric("percent", ratio.percent())
        .metric("covered", ratio.covered as f64)
        .metric("lines", ratio.total as f64)
}

/// Adds back, with their baseline coverage, the unchanged files that the report no longer measures.
/// Otherwise the percentage could be raised by leaving a badly covered file out of the report.
fn restore_dropped(files: &mut Files, baseline: &Files, inputs: &dyn Inputs) -> Vec<Finding> {
    let changed: HashSet<_> = inputs
        .changes()
        .into_iter()
        .map(|change| change.path)
        .collect();
    // A new file of the same name can make an entry ambiguous, so that it no longer resolves. Such
    // an entry may still be the baseline's file, which then counts as measured.
    let is_newly_unresolved =
        |path: &&String| !inputs.is_listed(path) && !baseline.contains_key(*path);
    let unresolved: HashSet<_> = files
        .keys()
        .filter(is_newly_unresolved)
        .map(|path| file_name(path).to_owned())
        .collect();
    let mut findings = Vec::new();
    for (path, file) in baseline {
        let is_measured = files.get(path).is_some_and(|now| now.ratio().total > 0)
            || unresolved.contains(file_name(path));
        if !is_measured
            && file.ratio().missed() > 0
            && inputs.is_listed(path)
            && !changed.contains(path)
        {
            files.insert(path.clone(), file.clone());
            findings.push(
                Finding::new("unchanged but no longer measured, so it counts as at the baseline")
                    .at(path),
            );
        }
    }
    findings
}

fn least_covered(files: &Files) -> Vec<Finding> {
    let mut incomplete: Vec<_> = files
        .iter()
        .map(|(path, file)| (path, file, file.ratio()))
        .collect();
    incomplete.retain(|(.., ratio)| ratio.missed() > 0);
    incomplete.sort_by_key(|(.., ratio)| (Reverse(ratio.missed()), ratio.total));

    let describe = |&(path, file, ratio): &(&String, &File, Ratio)| {
        let uncovered = file.uncovered_ranges();
        let range = |&(first, last): &(u32, u32)| {
            if first == last {
                first.to_string()
            } else {
                format!("{first}-{last}")
            }
        };
        let mut ranges: Vec<_> = uncovered.iter().take(SHOWN_RANGES).map(range).collect();
        if uncovered.len() > SHOWN_RANGES {
            ranges.push("...".to_owned());
        }
        let message = format!(
            "{ratio} covered ({} of {}); uncovered lines: {}",
            ratio.covered,
            ratio.total,
            ranges.join(", ")
        );
        Finding::new(message).at(path).line(uncovered[0].0 as usize)
    };
    let mut findings: Vec<_> = incomplete.iter().take(SHOWN_FILES).map(describe).collect();
    let more = incomplete.len() - findings.len();
    if more > 0 {
        findings.push(Finding::new(format!(
            "and {more} more with uncovered lines"
        )));
    }
    findings
}
