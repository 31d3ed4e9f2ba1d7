//! Holds what was measured to the options.

use std::{cmp::Reverse, collections::HashSet};

use goalpost_sdk::{
    Finding, Inputs, Report, Result, Revision, Status,
    text::{counted, listed},
};

use crate::{
    Options, config,
    formats::read_all,
    measure::{File, Files, Share, name},
    scope::Scope,
    unmeasured,
};

const SHOWN_FILES: usize = 30;
const SHOWN_GAPS: usize = 25;
const SHOWN_NAMES: usize = 10;

pub fn judge(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
    let (outputs, earlier) = (
        inputs.commands()?,
        inputs.outputs(Revision::Baseline).unwrap_or_default(),
    );
    let is_whole_report = config::has_default_files(inputs);
    let now = read_all(
        &outputs,
        &Scope::new(inputs, Revision::Current, is_whole_report),
    );
    if !now.faults.is_empty() {
        let report = Report::new(Status::Fail, "no whole coverage report");
        return Ok(with_metrics(report, Share::default()).findings(now.faults));
    }
    if Share::of(&now.files).all == 0 {
        return Ok(nothing_in_scope(&now.left_out, inputs));
    }
    let baseline = read_all(
        &earlier,
        &Scope::new(inputs, Revision::Baseline, is_whole_report),
    );
    let baseline = Some(baseline).filter(|run| run.faults.is_empty() && !earlier.is_empty());
    let baseline = baseline.map(|run| run.files);

    let (mut files, mut findings, mut misses) = (now.files, Vec::new(), Vec::new());
    for output in outputs.iter().filter(|output| output.exit_code != 0) {
        let failed_before = baseline.is_some()
            && earlier
                .iter()
                .any(|old| old.name == output.name && old.exit_code != 0);
        let exit = format!("{} exited with {}", output.label(), output.exit_code);
        findings.push(Finding::new(format!(
            "{exit}, so its report may leave out code that did not load"
        )));
        if !failed_before && !output.reports_failed_test() {
            misses.push(exit);
            findings.extend(output.tails());
        }
    }
    if let Some(baseline) = &baseline {
        findings.extend(restore_dropped(&mut files, baseline, inputs));
    }

    let share = Share::of(&files);
    if let Some(min) = options.min.filter(|min| share.percent() < *min) {
        misses.push(format!("below the minimum of {min}%"));
    }
    match baseline.as_ref().map(Share::of) {
        _ if !options.no_decrease => {}
        Some(before) if share.percent() < before.percent() => {
            misses.push(format!(
                "down from {before} at the baseline ({} of {})",
                before.covered, before.all
            ));
        }
        None if share.missed() > 0 => {
            misses.push("no report at the baseline to compare with".to_owned())
        }
        _ => {}
    }

    let unit = if files.values().all(File::has_statements) {
        "statements"
    } else {
        "lines"
    };
    let status = Status::pass_if(misses.is_empty());
    let mut summary = vec![format!(
        "{share} of {unit} covered ({} of {})",
        share.covered, share.all
    )];
    summary.extend(misses);
    if !now.left_out.is_empty() {
        summary.push(format!(
            "{} outside `files` left out",
            counted(now.left_out.len(), "reported path")
        ));
    }
    findings.extend(least_covered(&files));

    let unmeasured = unmeasured::sources(inputs, &files);
    if !unmeasured.is_empty() {
        // A whole project has scripts and config that nobody expects in a report.
        if !is_whole_report {
            summary.push(format!(
                "{} not in the report",
                counted(unmeasured.len(), "source file")
            ));
        }
        let names = listed(&unmeasured, SHOWN_NAMES);
        findings.push(Finding::new(format!(
            "not in the report, so not measured: {names}"
        )));
    }
    Ok(with_metrics(Report::new(status, summary.join("; ")), share).findings(findings))
}

fn nothing_in_scope(reported: &[String], inputs: &dyn Inputs) -> Report {
    let granted: Vec<_> = inputs.paths().collect();
    let granted = if granted.is_empty() {
        "no file".to_owned()
    } else {
        listed(&granted, SHOWN_NAMES)
    };
    let message = format!(
        "`files` grants {granted}, and the report has {}. Have the command measure the granted files, or correct `files`.",
        listed(reported, SHOWN_NAMES)
    );
    let report = Report::new(Status::Fail, "the report measures nothing in `files`");
    with_metrics(report, Share::default()).findings([Finding::new(message)])
}

fn with_metrics(report: Report, share: Share) -> Report {
    report
        .metric("percent", share.percent())
        .metric("covered", share.covered as f64)
        .metric("lines", share.all as f64)
}

/// Leaving a badly covered file out of the report raises the percentage, and covers nothing.
fn restore_dropped(files: &mut Files, baseline: &Files, inputs: &dyn Inputs) -> Vec<Finding> {
    let changed: HashSet<_> = inputs
        .changes()
        .into_iter()
        .map(|change| change.path)
        .collect();
    // A path that a new file has made ambiguous may still be this one.
    let is_newly_unplaced =
        |path: &&String| !inputs.is_listed(path) && !baseline.contains_key(*path);
    let unplaced: HashSet<_> = files
        .keys()
        .filter(is_newly_unplaced)
        .map(|path| name(path).to_owned())
        .collect();
    let mut findings = Vec::new();
    for (path, file) in baseline {
        let is_measured =
            files.get(path).is_some_and(|now| now.share().all > 0) || unplaced.contains(name(path));
        if !is_measured
            && file.share().missed() > 0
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
    let mut lacking: Vec<_> = files
        .iter()
        .map(|(path, file)| (path, file, file.share()))
        .collect();
    lacking.retain(|(.., share)| share.missed() > 0);
    lacking.sort_by_key(|(.., share)| (Reverse(share.missed()), share.all));

    let describe = |&(path, file, share): &(&String, &File, Share)| {
        let gaps = file.gaps();
        let range = |&(first, last): &(u32, u32)| {
            if first == last {
                first.to_string()
            } else {
                format!("{first}-{last}")
            }
        };
        let mut ranges: Vec<_> = gaps.iter().take(SHOWN_GAPS).map(range).collect();
        ranges.extend((gaps.len() > SHOWN_GAPS).then(|| "...".to_owned()));
        let message = format!(
            "{share} covered ({} of {}); uncovered lines: {}",
            share.covered,
            share.all,
            ranges.join(", ")
        );
        Finding::new(message).at(path).line(gaps[0].0 as usize)
    };
    let mut findings: Vec<_> = lacking.iter().take(SHOWN_FILES).map(describe).collect();
    if let more @ 1.. = lacking.len() - findings.len() {
        findings.push(Finding::new(format!(
            "and {more} more with uncovered lines"
        )));
    }
    findings
}
