//! Reads one number from each run of a command, and holds their median to its bounds.

use goalpost_sdk::{Output, Report, Result, Status, bail, ensure};

use crate::{Options, check_run, json};

/// With this many samples, the one that lies farthest out is not counted as noise.
const MIN_SAMPLES_TO_DROP_ONE: usize = 5;
const MAX_SAMPLES: u32 = 100;

struct Measurement {
    median: f64,
    /// The range that the samples cover.
    noise: f64,
    count: usize,
}

pub fn is_wanted(options: &Options) -> bool {
    options.samples.is_some() || options.max_ratio.is_some() || options.min_ratio.is_some()
}

pub fn validate(options: &Options) -> Result<()> {
    ensure!(
        options
            .samples
            .is_none_or(|samples| (1..=MAX_SAMPLES).contains(&samples)),
        "`samples` is from 1 to {MAX_SAMPLES}"
    );
    for (key, ratio) in [
        ("max-ratio", options.max_ratio),
        ("min-ratio", options.min_ratio),
    ] {
        ensure!(
            ratio.is_none_or(|ratio| ratio > 0.0),
            "`{key}` must be above 0"
        );
    }
    if let (Some(min), Some(max)) = (options.min_ratio, options.max_ratio) {
        ensure!(min <= max, "`min-ratio` is above `max-ratio`");
    }
    Ok(())
}

/// `runs` are the samples of now, and `baseline` those from before any work.
pub fn check(options: &Options, runs: &[Output], baseline: Option<Vec<Output>>) -> Result<Report> {
    ensure!(
        runs.iter().all(|run| run.name == runs[0].name),
        "`samples` and the ratios are for a check with one command"
    );
    let now = match measure(options, runs) {
        Ok(now) => now,
        Err(report) => return Ok(report),
    };
    let mut clauses = vec![format!("the value is {}", now.median)];
    if now.count > 1 {
        clauses.push(format!(
            "the median of {} runs that span {}",
            now.count, now.noise
        ));
    }
    let mut unmet = json::unmet_bound(options.min, options.max, now.median);
    let mut metrics = vec![("value", now.median), ("value-noise", now.noise)];
    if options.max_ratio.is_some() || options.min_ratio.is_some() {
        let before = measure_baseline(options, baseline)?;
        let ratio = now.median / before.median;
        let noise = now.noise.max(before.noise);
        clauses.push(format!(
            "which is {} times the baseline's {}",
            rounded(ratio),
            before.median
        ));
        metrics.extend([
            ("ratio", rounded(ratio)),
            ("ratio-noise", rounded(now.noise / before.median)),
        ]);
        let bound = json::unmet_bound(options.min_ratio, options.max_ratio, ratio);
        unmet = unmet.or(bound.map(|bound| format!("{bound} times that")));
        let asks_for_change =
            json::unmet_bound(options.min_ratio, options.max_ratio, 1.0).is_some();
        if asks_for_change && (now.median - before.median).abs() <= noise {
            unmet.get_or_insert(format!("further from it than the noise, {noise}"));
        }
    }
    clauses.extend(unmet.iter().map(|bound| format!("but must be {bound}")));
    let last = &runs[runs.len() - 1];
    let report = Report::new(Status::pass_if(unmet.is_none()), clauses.join(", "))
        .metric("exit-code", last.exit_code)
        .findings(last.tails());
    Ok(metrics
        .into_iter()
        .fold(report, |report, (name, value)| report.metric(name, value)))
}

fn measure_baseline(options: &Options, baseline: Option<Vec<Output>>) -> Result<Measurement> {
    let Some(runs) = baseline.filter(|runs| !runs.is_empty()) else {
        bail!(
            "a ratio needs the command's output from before the work, which only a goal without --since has"
        );
    };
    match measure(options, &runs) {
        Ok(before) if before.median > 0.0 => Ok(before),
        Ok(before) => bail!(
            "a ratio needs a value above 0 at the baseline, and it was {}",
            before.median
        ),
        Err(report) => bail!(
            "a ratio needs a value at the baseline, where {}",
            report.summary
        ),
    }
}

/// The error is the report on the first run that gave no number.
fn measure(options: &Options, runs: &[Output]) -> Result<Measurement, Report> {
    let mut values = Vec::new();
    for run in runs {
        let result = check_run(options, run);
        let value = result.number.or_else(|| printed_number(options, run));
        let (status, summary) = match (result.status, value) {
            (Status::Pass, Some(value)) => {
                values.push(value);
                continue;
            }
            (Status::Pass, None) => (
                Status::Fail,
                format!("{}, but gave no number", result.summary),
            ),
            (status, _) => (status, result.summary),
        };
        return Err(Report::new(status, summary)
            .metric("exit-code", run.exit_code)
            .findings(run.tails()));
    }
    values.sort_by(f64::total_cmp);
    let count = values.len();
    let median = values[(count - 1) / 2].midpoint(values[count / 2]);
    let range = |first: usize, last: usize| values[last] - values[first];
    let noise = if count >= MIN_SAMPLES_TO_DROP_ONE {
        range(0, count - 2).min(range(1, count - 1))
    } else {
        range(0, count - 1)
    };
    Ok(Measurement {
        median,
        noise: rounded(noise),
        count,
    })
}

/// Without `json`, the number is the first group of `stdout`, or else the whole last line.
fn printed_number(options: &Options, run: &Output) -> Option<f64> {
    if options.json.is_some() {
        return None;
    }
    let text = match options
        .stdout
        .as_ref()
        .filter(|pattern| pattern.captures_len() > 1)
    {
        Some(pattern) => pattern
            .captures(&run.stdout.text())?
            .get(1)?
            .as_str()
            .to_owned(),
        None => run
            .stdout
            .lines()
            .filter(|line| !line.trim().is_empty())
            .last()?,
    };
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}

/// Keeps four significant digits.
fn rounded(number: f64) -> f64 {
    format!("{number:.3e}").parse().unwrap_or(number)
}
