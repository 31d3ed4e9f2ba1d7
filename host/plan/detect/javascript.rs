//! Detects Jest, Vitest, Mocha, tape or Node's own runner, and runs it with the right package
//! manager.

use serde_json::Value;

use super::others::{self, COVERAGE, OtherCommand, other};
use super::{Folder, Toolchain};

/// Each runner has flags that turn off watching, make it go on after a failure, and write a report.
const RUNNERS: [(&str, &str); 3] = [
    (
        "vitest",
        // Only a text reporter prints the errors that happen outside any test.
        "--run --bail=0 --reporter=dot --reporter=json \
         --outputFile=\"$GOALPOST_OUT/vitest.json\"",
    ),
    (
        "jest",
        "--watchAll=false --bail=0 --json --testLocationInResults \
         --outputFile=\"$GOALPOST_OUT/jest.json\"",
    ),
    (
        "mocha",
        r#"--no-bail --reporter json --reporter-option output="$GOALPOST_OUT/mocha.json""#,
    ),
];

/// Lets a script that is run without its package manager find the project's own programs.
const LOCAL_PROGRAMS: &str = r#"PATH="$PWD/node_modules/.bin:$PATH""#;

/// How a package manager runs the project's test script, and a program that the project installed.
struct PackageManager {
    run_tests: &'static str,
    /// This goes between `run_tests` and the flags, to pass them on to the script.
    flag_separator: &'static str,
    run_tool: &'static str,
    run_script: &'static str,
}

impl PackageManager {
    fn detect(folder: &Folder, manifest: &Value) -> Self {
        let declared = manifest["packageManager"].as_str().unwrap_or_default();
        if folder.has("pnpm-lock.yaml") || declared.starts_with("pnpm") {
            Self {
                run_tests: "pnpm run test",
                flag_separator: " ",
                run_tool: "pnpm exec",
                run_script: "pnpm run",
            }
        } else if folder.has("yarn.lock") || declared.starts_with("yarn") {
            Self {
                run_tests: "yarn run test",
                flag_separator: " ",
                run_tool: "yarn run",
                run_script: "yarn run",
            }
        } else {
            Self {
                run_tests: "npm test",
                flag_separator: " -- ",
                run_tool: "npx --no --",
                run_script: "npm run",
            }
        }
    }
}

pub fn detect(folder: &Folder) -> Option<Toolchain> {
    let manifest: Value = serde_json::from_str(&folder.text("package.json")).ok()?;
    let manager = PackageManager::detect(folder, &manifest);
    let test = test_command(folder, &manifest, &manager)?;
    let has_eslint_config = folder
        .names()
        .any(|name| name.starts_with("eslint.config.") || name.starts_with(".eslintrc"));
    let uses_eslint = has_eslint_config || depends_on(&manifest, "eslint");
    Some(Toolchain {
        name: "js",
        test,
        has_tests: folder.files().any(|(path, _)| is_test(&path)),
        lint: uses_eslint.then(|| format!("{} eslint --format json .", manager.run_tool)),
        reports: None,
        others: other_commands(folder, &manifest, &manager),
    })
}

fn other_commands(
    folder: &Folder,
    manifest: &Value,
    manager: &PackageManager,
) -> Vec<OtherCommand> {
    const OUT: &str = r#""$GOALPOST_OUT""#;
    let run_tool = manager.run_tool;
    let run_tests = manager.run_tests;
    let has = |package| depends_on(manifest, package);
    let mut commands = Vec::new();
    if folder.has("tsconfig.json") && has("typescript") {
        commands.push(other(
            "types, for `command`",
            format!("{run_tool} tsc --noEmit --pretty false"),
        ));
    }
    let script = manifest["scripts"]["test"].as_str().unwrap_or_default();
    let coverage = if has("@vitest/coverage-v8") || has("@vitest/coverage-istanbul") {
        Some(format!(
            "{run_tool} vitest --run --coverage --coverage.reportOnFailure --coverage.reporter=lcovonly --coverage.reportsDirectory={OUT}/coverage"
        ))
    } else if has("jest") {
        Some(format!(
            "{run_tool} jest --watchAll=false --coverage --coverageReporters=lcovonly --coverageDirectory={OUT}"
        ))
    } else if script == "node --test" {
        Some(format!(
            "node --test --experimental-test-coverage --test-reporter=lcov --test-reporter-destination={OUT}/lcov.info"
        ))
    } else {
        let tool = ["c8", "nyc"].into_iter().find(|tool| has(tool));
        // One such tool inside another would keep the data from the outer one.
        let tests = if has("mocha") { "mocha" } else { run_tests };
        tool.map(|tool| format!("{run_tool} {tool} --all --check-coverage=false --reporter=lcovonly --report-dir={OUT} {tests}"))
    };
    commands.extend(coverage.map(|command| other(COVERAGE, command)));
    commands.extend(others::scripts(manifest, manager.run_script));
    commands
}

/// Prefers the project's own test script, since that knows any set-up that the tests need.
fn test_command(folder: &Folder, manifest: &Value, manager: &PackageManager) -> Option<String> {
    let PackageManager {
        run_tests,
        flag_separator,
        run_tool,
        ..
    } = manager;
    let script = manifest["scripts"]["test"].as_str().unwrap_or_default();
    if let Some((runner, flags)) = RUNNERS
        .iter()
        .find(|(runner, _)| ends_with_runner(script, runner))
    {
        let mut flags = flags_for(folder, runner, flags);
        let last_command = script.rsplit(['&', ';', '|']).next().unwrap_or_default();
        if last_command.split_whitespace().any(|word| word == "--run") {
            flags = flags.trim_start_matches("--run ");
        }
        return Some(match without_single_flags(last_command, runner) {
            Some(command) => {
                let earlier = &script[..script.len() - last_command.len()];
                format!("{LOCAL_PROGRAMS}; {earlier}{command} {flags}")
            }
            None => format!("{run_tests}{flag_separator}{flags}"),
        });
    }
    if script.split_whitespace().any(|word| word == "--test") {
        return Some(node_test_command(script, run_tests));
    }
    if let Some((runner, flags)) = RUNNERS
        .iter()
        .find(|(runner, _)| depends_on(manifest, runner))
    {
        let flags = flags_for(folder, runner, flags);
        return Some(format!("{run_tool} {runner} {flags}"));
    }
    if !script.is_empty() && depends_on(manifest, "tape") {
        return Some(tape_command(script, run_tests));
    }
    if folder.any_file_contains(&[".js", ".mjs", ".cjs"], &["'node:test'", "\"node:test\""]) {
        return Some("node --test --test-reporter=tap".to_owned());
    }
    None
}

/// Removes the flags that `runner` takes only once, and that goalpost must set in its own way. It
/// gives `None` if `command` has none, so that the script can be run as it is.
fn without_single_flags(command: &str, runner: &str) -> Option<String> {
    let names = match runner {
        "vitest" => r"bail|outputFile(\.\w+)?",
        "jest" => "outputFile",
        _ => return None,
    };
    let flag = regex::Regex::new(&format!(r"\s--({names})(=\S+|\s+[^\s-]\S*|\b)"))
        .expect("a valid pattern");
    flag.is_match(command)
        .then(|| flag.replace_all(command, "").into_owned())
}

/// Before version 6, Mocha refuses `--no-bail` and `--reporter-option`.
fn flags_for<'a>(folder: &Folder, runner: &str, usual: &'a str) -> &'a str {
    let installed = || {
        let manifest = folder.text("node_modules/mocha/package.json");
        let manifest: Value = serde_json::from_str(&manifest).ok()?;
        manifest["version"]
            .as_str()?
            .split('.')
            .next()?
            .parse::<u32>()
            .ok()
    };
    if runner == "mocha" && installed().is_some_and(|major| major < 6) {
        "--reporter json"
    } else {
        usual
    }
}

/// Whether the last command of `script` starts `runner`. Added flags reach only that command.
fn ends_with_runner(script: &str, runner: &str) -> bool {
    let last_command = script.rsplit(['&', ';', '|']).next().unwrap_or_default();
    last_command.split_whitespace().any(|word| {
        // The runner may be named by a path, as in `bin/jest.js` or `.bin/_mocha`.
        let file_name = word.rsplit('/').next().unwrap_or(word);
        let program = file_name.trim_start_matches('_').trim_end_matches(".js");
        program == runner || (runner == "jest" && word == "react-scripts")
    })
}

/// Chooses the reporter through `NODE_OPTIONS`, because Node takes no flag after a file name.
fn node_test_command(script: &str, run_tests: &str) -> String {
    let command = if script.contains("--test-reporter") {
        // Node refuses a second reporter, so the script is run directly, without its own.
        let reporter =
            regex::Regex::new(r"\s--test-reporter(-destination)?[= ]\S+").expect("a valid pattern");
        format!("{LOCAL_PROGRAMS}; {}", reporter.replace_all(script, ""))
    } else {
        run_tests.to_owned()
    };
    format!("export NODE_OPTIONS=\"$NODE_OPTIONS --test-reporter=tap\"; {command}")
}

/// tape prints TAP by itself, so only a pipe to a formatter, such as `tap-spec`, has to go.
fn tape_command(script: &str, run_tests: &str) -> String {
    match script.split_once(" | ") {
        Some((tests, _)) => format!("{LOCAL_PROGRAMS}; {tests}"),
        None => run_tests.to_owned(),
    }
}

fn depends_on(manifest: &Value, package: &str) -> bool {
    ["devDependencies", "dependencies"]
        .iter()
        .any(|table| manifest[table].get(package).is_some())
}

fn is_test(path: &str) -> bool {
    let Some((stem, "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx")) =
        path.rsplit_once('.')
    else {
        return false;
    };
    stem.split(['/', '.', '-', '_'])
        .any(|word| matches!(word, "test" | "tests" | "spec"))
}
