//! Output that is meant for people: which runner wrote it, and what would make it write a report.

use goalpost_sdk::{Output, text::excerpt};

use super::{cargo, dotnet, go, json, junit, pytest, tap, unittest};
use crate::{
    results::{Fault, Results},
    trace,
};

const MAVEN: &str =
    "For Maven, add `reports = [\"**/target/surefire-reports/TEST-*.xml\"]` to the check.";
const GRADLE: &str = "For Gradle, run `cleanTest test`, and add `reports = [\"**/build/test-results/**/TEST-*.xml\"]` to the check.";
const VITEST: &str = "For Vitest, add `--reporter=json --outputFile=$GOALPOST_OUT/vitest.json`.";
const PHPUNIT: &str = "For PHPUnit, add `--log-junit $GOALPOST_OUT/junit.xml`.";

/// What a line starts with, what else it holds, and the advice. Earlier rows are surer.
const RUNNERS: [(&str, &str, &str); 28] = [
    ("Test Suites: ", " total", json::JEST.how),
    ("Test Files ", "(", VITEST),
    ("ℹ tests ", "", tap::FORMAT.how),
    ("=", " test session starts ", pytest::FORMAT.how),
    ("[INFO] ", "Tests run: ", MAVEN),
    ("[ERROR] ", "Tests run: ", MAVEN),
    ("[INFO] ", "BUILD ", MAVEN),
    ("Tests run: ", ", Failures: ", MAVEN),
    ("BUILD ", " in ", GRADLE),
    ("Passed! ", "Total:", dotnet::TRX.how),
    ("Failed! ", "Total:", dotnet::TRX.how),
    ("Test summary: ", "total:", dotnet::TRX.how),
    ("Test run summary: ", "", dotnet::TRX.how),
    ("Test Run ", ".", dotnet::TRX.how),
    ("PHPUnit ", " by ", PHPUNIT),
    ("ok  \t", "", go::FORMAT.how),
    ("FAIL\t", "", go::FORMAT.how),
    ("?   \t", "", go::FORMAT.how),
    ("--- FAIL: ", "", go::FORMAT.how),
    ("--- PASS: ", "", go::FORMAT.how),
    ("Ran ", " tests in ", unittest::FORMAT.how),
    ("Summary [", " run: ", cargo::nextest::FORMAT.how),
    ("Finished in ", "files took", json::RSPEC.how),
    ("", " passing (", json::MOCHA.how),
    ("", " passed in ", pytest::FORMAT.how),
    ("", " failed in ", pytest::FORMAT.how),
    ("", " skipped in ", pytest::FORMAT.how),
    (".", "[100%]", pytest::FORMAT.how),
];

/// The marks of a run that ended before it could write its report. No flag mends that.
const BREAKDOWNS: [(&str, Fault); 11] = [
    ("Exception during run:", Fault::Load),
    ("ImportError while loading conftest", Fault::Load),
    ("COMPILATION ERROR", Fault::Build),
    ("Compilation failure", Fault::Build),
    ("Compilation failed;", Fault::Build),
    ("Compilation error. See log", Fault::Build),
    (": error CS", Fault::Build),
    (": error TS", Fault::Build),
    ("): error ", Fault::Build),
    ("go: errors parsing go.mod", Fault::Build),
    ("error: failed to parse manifest", Fault::Build),
];
const BREAKDOWN_LINES: usize = 8;
const BREAKDOWN_CHARS: usize = 1000;

fn lines(output: &Output) -> impl Iterator<Item = String> {
    output.stdout.lines().chain(output.stderr.lines())
}

pub fn how(output: &Output) -> &'static str {
    let row = |line: String| {
        RUNNERS.iter().position(|(start, part, _)| {
            line.trim_start().starts_with(start) && line.contains(part)
        })
    };
    lines(output)
        .filter_map(row)
        .min()
        .map_or(junit::FORMAT.how, |row| RUNNERS[row].2)
}

/// Says why a command left no results.
pub fn explain(output: &Output, results: &mut Results) {
    let mut rest = lines(output).filter(|line| output.exit_code != 0 && !line.trim().is_empty());
    let breakdown = rest.find_map(|line| {
        Some((
            BREAKDOWNS.iter().find(|(mark, _)| line.contains(mark))?.1,
            line,
        ))
    });
    if let Some((fault, first)) = breakdown {
        let told: Vec<_> = [first]
            .into_iter()
            .chain(rest.take(BREAKDOWN_LINES))
            .collect();
        let (message, _) = trace::stack(&told.join("\n"), "");
        results.fault(fault, excerpt(&message, BREAKDOWN_CHARS));
        results.evidence.extend(output.tails());
    } else {
        let (label, exit_code) = (output.label(), output.exit_code);
        results.fault(
            Fault::Unknown,
            format!(
                "{label} exited with {exit_code} and left no test results. {}",
                how(output)
            ),
        );
    }
}
