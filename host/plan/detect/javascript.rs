//! Detects the test runner of a `package.json`, and the flags with which it writes a report.

use regex::Regex;

use super::node_package::Package;
use super::node_script::{self, RUNS_OTHER_PACKAGES, own_test_steps};
use super::others::{self, COVERAGE, OtherCommand, other};
use super::{Ecosystem, Folder, Toolchain};

pub const JAVASCRIPT: Ecosystem = Ecosystem {
    name: "js",
    is_manifest: |name| name == "package.json",
    is_test,
    includes,
    detect,
    ..Ecosystem::DEFAULT
};

const NODE_TEST: &str = "node --test";
/// Each runner has flags that turn off watching, make it go on after a failure, and write a report.
const RUNNERS: [(&str, &str); 5] = [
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
    (
        "bun test",
        r#"--reporter=junit --reporter-outfile="$GOALPOST_OUT/junit.xml""#,
    ),
    ("ava", "--tap --no-fail-fast"),
];

/// Jest, Vitest and Bun look in every folder, unless their config is written for one package.
fn includes(outer: &Folder, inner: &Folder, path: &str) -> bool {
    let Some(package) = Package::read(outer) else {
        return false;
    };
    let Some((runner, _)) = test_command(&package) else {
        return false;
    };
    let top = path.split('/').next().unwrap_or(path);
    let is_config = |name: &String| {
        name.starts_with("vitest.")
            || name.starts_with("vite.config.")
            || name.starts_with("jest.config.")
    };
    let configs = outer
        .names()
        .into_iter()
        .filter(is_config)
        .map(|name| outer.text(&name));
    let settings: String = configs
        .chain([
            package.manifest["jest"].to_string(),
            package.script("test").to_owned(),
        ])
        .collect();
    let has_own_script = Package::read(inner).is_some_and(|inner| !inner.script("test").is_empty());
    let is_named = settings.contains(&format!("{top}/"));
    if has_own_script {
        is_named
            && (settings.contains("projects")
                || outer
                    .names()
                    .iter()
                    .any(|name| name.starts_with("vitest.workspace")))
    } else {
        is_named || matches!(runner, "vitest" | "jest" | "bun test")
    }
}

fn detect(folder: &Folder) -> Option<Toolchain> {
    let package = Package::read(folder)?;
    let script = package.script("test");
    let steps = own_test_steps(&package);
    let runs_own_file = |step: &&str| {
        step.strip_prefix("node ")
            .is_some_and(|path| folder.has(path))
    };
    let has_tests = folder.files().any(is_test) || steps.iter().any(runs_own_file);
    let has_script = has_test_script(folder)
        && (!RUNS_OTHER_PACKAGES.is_match(script) || steps.iter().any(|step| is_suite(step)));
    let known = test_command(&package);
    let by_exit_code = known.is_none();
    // `CI` keeps most runners from watching for changes.
    let run_tests = package.manager.run_tests;
    let fallback =
        || (has_script && has_tests).then(|| (run_tests, format!("CI=true {run_tests}")));
    let (runner, test) = known.or_else(fallback)?;
    let has_eslint_config = folder
        .names()
        .iter()
        .any(|name| name.starts_with("eslint.config.") || name.starts_with(".eslintrc"));
    let uses_eslint = has_eslint_config || package.depends_on("eslint");
    Some(Toolchain {
        runner,
        test,
        by_exit_code,
        has_tests,
        lint: uses_eslint.then(|| format!("{} eslint --format json .", package.manager.run_tool)),
        reports: None,
        test_paths: Vec::new(),
        others: other_commands(&package),
    })
}

pub fn has_test_script(folder: &Folder) -> bool {
    Package::read(folder).is_some_and(|package| {
        let script = package.script("test");
        !script.is_empty() && !script.contains("no test specified")
    })
}

fn runner_of(step: &str) -> Option<&'static str> {
    let (runner, _) = RUNNERS
        .iter()
        .find(|(runner, _)| ends_with_runner(step, runner))?;
    Some(runner)
}

fn is_suite(step: &str) -> bool {
    runner_of(step).is_some() || is_node_test(step) || node_script::runs_tests(step)
}

fn is_node_test(script: &str) -> bool {
    script.split_whitespace().any(|word| word == "--test")
}

/// Whether tests follow a runner's step. No one report has them all, so the exit code has to decide.
fn has_several_suites(package: &Package<'_>, steps: &[&str]) -> bool {
    let mut from_runner = steps
        .iter()
        .skip_while(|step| runner_of(step).is_none() && !is_node_test(step));
    let has_second = from_runner.next().is_some() && from_runner.any(|step| is_suite(step));
    // Every `node --test` of one script takes its reporter from the environment.
    let is_all_node =
        is_node_test(package.script("test")) && steps.iter().all(|step| runner_of(step).is_none());
    has_second && !is_all_node
}

/// For a runner that is not the script's last step, and so cannot be given flags through it. The
/// steps before it may build what it tests, so they are kept, apart from linters.
fn up_to_runner(package: &Package<'_>, steps: &[&str]) -> Option<(&'static str, String)> {
    let last = steps.iter().position(|step| runner_of(step).is_some())?;
    let mut needed = steps[..last].to_vec();
    needed.retain(|step| !node_script::lints(step));
    needed.push(steps[last]);
    let script = needed.join(" && ");
    match runner_of(&script) {
        Some(runner) if script == runner => Some((runner, by_itself(package, runner))),
        _ => with_flags(package, &script, None),
    }
}

fn by_itself(package: &Package<'_>, runner: &str) -> String {
    format!(
        "{} {runner} {}",
        package.manager.run_tool,
        flags_for(package, runner)
    )
}

fn other_commands(package: &Package<'_>) -> Vec<OtherCommand> {
    const OUT: &str = r#""$GOALPOST_OUT""#;
    let Package {
        folder,
        manifest,
        manager,
    } = package;
    let run_tool = manager.run_tool;
    let run_tests = manager.run_tests;
    let has = |name| package.depends_on(name);
    let mut commands = Vec::new();
    if folder.has("tsconfig.json") && has("typescript") {
        commands.push(other(
            "types, for `command`",
            format!("{run_tool} tsc --noEmit --pretty false"),
        ));
    }
    let script = package.script("test");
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

/// Returns the runner and its command. It prefers the project's own test script, since that knows
/// any set-up that the tests need.
fn test_command(package: &Package<'_>) -> Option<(&'static str, String)> {
    let steps = own_test_steps(package);
    if has_several_suites(package, &steps) {
        return None;
    }
    if let Some(found) = through_script(package, "test", package.manager.run_tests) {
        return Some(found);
    }
    // The test script often runs a linter, and then a script such as `test:unit`.
    let script = package.script("test");
    let mut called = node_script::steps(script).filter_map(node_script::called_script);
    let through_called = |name| {
        through_script(
            package,
            name,
            &format!("{} {name}", package.manager.run_script),
        )
    };
    if let Some(found) = called
        .find_map(through_called)
        .or_else(|| up_to_runner(package, &steps))
    {
        return Some(found);
    }
    if let Some((runner, _)) = RUNNERS
        .iter()
        .find(|(runner, _)| package.depends_on(runner))
    {
        // In a workspace's root, a runner is often there only for the packages to use.
        return (!RUNS_OTHER_PACKAGES.is_match(script))
            .then(|| (*runner, by_itself(package, runner)));
    }
    if !script.is_empty() && package.depends_on("tape") {
        return Some(("tape", tape_command(package, script)));
    }
    if RUNS_OTHER_PACKAGES.is_match(script) {
        return None;
    }
    let imports = |module: &str| {
        let mut tests = package.folder.files().filter(|path| is_test(path));
        tests.any(|path| package.folder.text(path).contains(module))
    };
    let (bun, bun_flags) = RUNNERS[3];
    if imports("bun:test") {
        return Some((bun, format!("{bun} {bun_flags}")));
    }
    imports("node:test").then(|| (NODE_TEST, "node --test --test-reporter=tap".to_owned()))
}

/// `run` is the command for the script `name`. Gives `None` if flags would not reach a runner.
fn through_script(package: &Package<'_>, name: &str, run: &str) -> Option<(&'static str, String)> {
    let script = package.script(name);
    if RUNS_OTHER_PACKAGES.is_match(script) {
        return None;
    }
    with_flags(package, script, Some(run)).or_else(|| {
        is_node_test(script).then(|| (NODE_TEST, node_test_command(package, script, run)))
    })
}

/// Adds the flags of the runner that `script` ends with. `run` is the command for that script, if it has one.
fn with_flags(
    package: &Package<'_>,
    script: &str,
    run: Option<&str>,
) -> Option<(&'static str, String)> {
    let runner = runner_of(script)?;
    let mut flags = flags_for(package, runner);
    let last_command = script.rsplit(['&', ';', '|']).next().unwrap_or_default();
    if last_command.split_whitespace().any(|word| word == "--run") {
        flags = flags.trim_start_matches("--run ");
    }
    let command = match (without_single_flags(last_command, runner), run) {
        (None, Some(run)) => format!("{run}{}{flags}", package.manager.flag_separator),
        (command, _) => {
            let earlier = &script[..script.len() - last_command.len()];
            let command = command.as_deref().unwrap_or(last_command);
            package.run_directly(&format!("{earlier}{command} {flags}"))
        }
    };
    Some((runner, command))
}

/// Removes the flags that `runner` takes only once, and that goalpost must set in its own way. It
/// gives `None` if `command` has none, so that the script can be run as it is.
fn without_single_flags(command: &str, runner: &str) -> Option<String> {
    let names = match runner {
        "vitest" => r"bail|outputFile(\.\w+)?",
        "jest" => "outputFile",
        "bun test" => "bail|watch",
        _ => return None,
    };
    let flag =
        Regex::new(&format!(r"\s--({names})(=\S+|\s+[^\s-]\S*|\b)")).expect("a valid pattern");
    flag.is_match(command)
        .then(|| flag.replace_all(command, "").into_owned())
}

/// Before version 6, Mocha refuses `--no-bail` and `--reporter-option`.
fn flags_for(package: &Package<'_>, runner: &str) -> &'static str {
    let installed = || package.installed_major_version(runner);
    if runner == "mocha" && installed().is_some_and(|major| major < 6) {
        "--reporter json"
    } else {
        RUNNERS
            .iter()
            .find(|(name, _)| *name == runner)
            .map_or("", |(_, flags)| flags)
    }
}

/// Whether the last command of `script` starts `runner`. Added flags reach only that command.
fn ends_with_runner(script: &str, runner: &str) -> bool {
    let last_command = script.rsplit(['&', ';', '|']).next().unwrap_or_default();
    if runner.contains(' ') {
        return last_command.contains(runner);
    }
    last_command.split_whitespace().any(|word| {
        // The runner may be named by a path, as in `bin/jest.js` or `.bin/_mocha`.
        let file_name = word.rsplit('/').next().unwrap_or(word);
        let program = file_name.trim_start_matches('_').trim_end_matches(".js");
        program == runner || (runner == "jest" && word == "react-scripts")
    })
}

/// Chooses the reporter through `NODE_OPTIONS`, because Node takes no flag after a file name.
fn node_test_command(package: &Package<'_>, script: &str, run_tests: &str) -> String {
    let command = if script.contains("--test-reporter") {
        // Node refuses a second reporter, so the script is run directly, without its own.
        let reporter =
            Regex::new(r"\s--test-reporter(-destination)?[= ]\S+").expect("a valid pattern");
        package.run_directly(&reporter.replace_all(script, ""))
    } else {
        run_tests.to_owned()
    };
    format!("export NODE_OPTIONS=\"$NODE_OPTIONS --test-reporter=tap\"; {command}")
}

/// tape prints TAP by itself, so only a pipe to a formatter, such as `tap-spec`, has to go.
fn tape_command(package: &Package<'_>, script: &str) -> String {
    match script.split_once(" | ") {
        Some((tests, _)) => package.run_directly(tests),
        // An audit fails when somebody else publishes an advisory, and without a network.
        None if package.script("posttest").contains(" audit") => {
            "npm run --if-present pretest && npm test --ignore-scripts".to_owned()
        }
        None => package.manager.run_tests.to_owned(),
    }
}

pub fn is_test(path: &str) -> bool {
    let Some((stem, "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx")) =
        path.rsplit_once('.')
    else {
        return false;
    };
    stem.split(['/', '.', '-', '_'])
        .any(|word| matches!(word, "test" | "tests" | "spec"))
}
