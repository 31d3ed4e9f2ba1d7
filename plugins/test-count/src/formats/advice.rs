//! Recognises a runner by its console output, to tell the user how to make it write a report.

use goalpost_sdk::{Output, Result, bail, text::excerpt};

use super::{cargo, dotnet, go, json, junit, minitest, pytest, tap, test_unit, unittest};
use crate::{
    results::{Results, RunError},
    stack_trace,
};

const MAVEN: &str =
    "For Maven, add `reports = [\"**/target/surefire-reports/TEST-*.xml\"]` to the check.";
const GRADLE: &str = "For Gradle, run `test --rerun`, and add \
                      `reports = [\"**/build/test-results/**/TEST-*.xml\"]` to the check.";
const VITEST: &str = "For Vitest, add `--reporter=json --outputFile=$GOALPOST_OUT/vitest.json`.";
const PHPUNIT: &str = "For PHPUnit, add `--log-junit $GOALPOST_OUT/junit.xml`.";

const BUN: &str = "For Bun, add `--reporter=junit --reporter-outfile=$GOALPOST_OUT/junit.xml`.";
const CTEST: &str = "For CTest, add `--output-junit $GOALPOST_OUT/junit.xml`.";
const GOOGLETEST: &str = "For GoogleTest, add `--gtest_output=xml:$GOALPOST_OUT/`.";

/// Each row has the start of a line, other text in that line, and the advice. An earlier row is
/// stronger evidence, and wins. A runner with no row gets the general advice about `JUnit` XML.
const RUNNERS: &[(&str, &str, &str)] = &[
    ("Test Suites: ", " total", json::JEST.advice),
    ("Test Files ", "(", VITEST),
    ("ℹ tests ", "", tap::FORMAT.advice),
    ("=", " test session starts ", pytest::FORMAT.advice),
    ("[INFO] ", "Tests run: ", MAVEN),
    ("[ERROR] ", "Tests run: ", MAVEN),
    ("[INFO] ", "BUILD ", MAVEN),
    ("Tests run: ", ", Failures: ", MAVEN),
    ("BUILD ", " in ", GRADLE),
    ("Passed! ", "Total:", dotnet::TRX.advice),
    ("Failed! ", "Total:", dotnet::TRX.advice),
    ("Test summary: ", "total:", dotnet::TRX.advice),
    ("Test run summary: ", "", dotnet::TRX.advice),
    ("Test Run ", ".", dotnet::TRX.advice),
    ("PHPUnit ", " by ", PHPUNIT),
    ("bun test v", "", BUN),
    ("", "% tests passed, ", CTEST),
    ("[==========] ", " ran.", GOOGLETEST),
    ("ok  \t", "", go::FORMAT.advice),
    ("FAIL\t", "", go::FORMAT.advice),
    ("?   \t", "", go::FORMAT.advice),
    ("--- FAIL: ", "", go::FORMAT.advice),
    ("--- PASS: ", "", go::FORMAT.advice),
    ("", " runs, ", minitest::FORMAT.advice),
    ("", " pendings, ", test_unit::FORMAT.advice),
    ("Ran ", " tests in ", unittest::FORMAT.advice),
    ("Summary [", " run: ", cargo::nextest::FORMAT.advice),
    ("Finished in ", "files took", json::RSPEC.advice),
    ("", " passing (", json::MOCHA.advice),
    ("", " passed in ", pytest::FORMAT.advice),
    ("", " failed in ", pytest::FORMAT.advice),
    ("", " skipped in ", pytest::FORMAT.advice),
    (".", "[100%]", pytest::FORMAT.advice),
];

/// Text that shows that a run ended before it could write its report, in which case advice about
/// flags would not help.
const EARLY_FAILURES: [(&str, RunError); 19] = [
    ("Exception during run:", RunError::Load),
    ("ImportError while loading conftest", RunError::Load),
    ("COMPILATION ERROR", RunError::Build),
    ("Compilation failure", RunError::Build),
    ("Compilation failed;", RunError::Build),
    ("Compilation error. See log", RunError::Build),
    (": error CS", RunError::Build),
    (": error TS", RunError::Build),
    ("): error ", RunError::Build),
    (": error: ", RunError::Build),
    (": fatal error: ", RunError::Build),
    ("CMake Error", RunError::Build),
    ("undefined reference to ", RunError::Build),
    ("error: Type checking failed", RunError::Build),
    ("(LoadError)", RunError::Load),
    ("(SyntaxError)", RunError::Load),
    ("PHP Fatal error:", RunError::Load),
    ("go: errors parsing go.mod", RunError::Build),
    ("error: failed to parse manifest", RunError::Build),
];
const EXCERPT_LINES: usize = 8;
const EXCERPT_CHARS: usize = 1000;

fn lines(output: &Output) -> impl Iterator<Item = String> {
    output.stdout.lines().chain(output.stderr.lines())
}

/// Returns the advice for the runner that printed `output`.
pub fn for_runner(output: &Output) -> &'static str {
    let matching_row = |line: String| {
        RUNNERS.iter().position(|(start, part, _)| {
            line.trim_start().starts_with(start) && line.contains(part)
        })
    };
    let Some(row) = lines(output).filter_map(matching_row).min() else {
        return junit::FORMAT.advice;
    };
    let (_, _, advice) = RUNNERS[row];
    advice
}

/// Fails if `output` shows that something is not installed, which no change to the code mends.
pub fn ensure_runner_is_installed(output: &Output) -> Result<()> {
    const SIGNS: [&str; 13] = [
        ": No module named pytest",
        "npx canceled due to missing packages",
        "Couldn't import Django",
        "Run `bundle install` to install missing gems",
        "Couldn't find the node_modules state file",
        "error: Failed to spawn: ",
        "Local package.json exists, but node_modules missing",
        "Could not transfer artifact ",
        " in offline mode and the artifact ",
        "at org.gradle.wrapper.Download.download(",
        "Could not GET 'http",
        "Cannot open bootstrap script",
        "/vendor/autoload.php\".",
    ];
    let is_sign = |line: &String| SIGNS.iter().any(|sign| line.contains(sign));
    if let Some(line) = lines(output).find(is_sign) {
        bail!(
            "the test runner or a dependency is missing ({}). Install the project's dependencies, with those for testing",
            excerpt(line.trim(), 200)
        );
    }
    Ok(())
}

/// Records an error that says why a command left no results.
pub fn explain_missing_results(output: &Output, results: &mut Results) {
    let exit_code = output.exit_code;
    if exit_code != 0
        && let Some((error, message)) = find_early_failure(output)
    {
        results.add_error(error, message);
        results.output_tails.extend(output.tails());
    } else {
        let label = output.label();
        let advice = for_runner(output);
        let message = format!("{label} exited with {exit_code} and left no test results. {advice}");
        results.add_error(RunError::UnknownFormat, message);
    }
}

/// Returns the kind of the first early failure in the output, and an excerpt that starts at it.
fn find_early_failure(output: &Output) -> Option<(RunError, String)> {
    let mut lines = lines(output).filter(|line| !line.trim().is_empty());
    while let Some(line) = lines.next() {
        if let Some((_, error)) = EARLY_FAILURES
            .iter()
            .find(|(marker, _)| line.contains(marker))
        {
            let mut quoted = vec![line];
            quoted.extend(lines.take(EXCERPT_LINES));
            let (message, _) = stack_trace::parse(&quoted.join("\n"), "");
            return Some((*error, excerpt(&message, EXCERPT_CHARS)));
        }
    }
    None
}
