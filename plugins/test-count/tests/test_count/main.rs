mod cargo;
mod junit;
mod original;
mod published;
mod rules;
mod runs;

use std::{fs, path::Path};

use goalpost_sdk::{Output, Report, testing::Memory};
use goalpost_test_count::TestCount;

const NO_REGRESSIONS: &str = r#""expect": "no-regressions""#;

fn fixture(name: &str) -> String {
    fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("fixtures")
            .join(name),
    )
    .unwrap()
}

fn check(now: Output) -> Report {
    Memory::new().output(now).check::<TestCount>("{}").unwrap()
}

fn compare(options: &str, baseline: Output, now: Output) -> Report {
    let inputs = Memory::new().baseline_output(baseline).output(now);
    inputs
        .check::<TestCount>(&format!("{{{options}}}"))
        .unwrap()
}

/// Returns the numbers of passed, failed and skipped tests, separated by spaces.
fn counts(report: &Report) -> String {
    ["passed", "failed", "skipped"]
        .map(|name| report.get(name).unwrap().to_string())
        .join(" ")
}

#[track_caller]
fn assert_finds(report: &Report, text: &str) {
    assert!(
        report
            .findings
            .iter()
            .any(|finding| finding.message.contains(text)),
        "{report:#?}"
    );
}
