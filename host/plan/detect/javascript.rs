//! Jest, Vitest, Mocha and Node's own runner, through the project's package manager.

use serde_json::Value;

use super::{Folder, Toolchain};

/// Each runner, with the flags that make it run once, to its end, and write a report.
const RUNNERS: [(&str, &str); 3] = [
    (
        "vitest",
        r#"--run --bail=0 --reporter=json --outputFile="$GOALPOST_OUT/vitest.json""#,
    ),
    (
        "jest",
        r#"--watchAll=false --bail=0 --json --testLocationInResults --outputFile="$GOALPOST_OUT/jest.json""#,
    ),
    (
        "mocha",
        r#"--no-bail --reporter json --reporter-option output="$GOALPOST_OUT/mocha.json""#,
    ),
];

fn is_test(path: &str) -> bool {
    let Some((stem, "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx")) =
        path.rsplit_once('.')
    else {
        return false;
    };
    stem.split(['/', '.', '-', '_'])
        .any(|word| matches!(word, "test" | "tests" | "spec"))
}

pub fn detect(folder: &Folder) -> Option<Toolchain> {
    let manifest: Value = serde_json::from_str(&folder.text("package.json")).ok()?;
    let depends_on = |name: &str| {
        ["devDependencies", "dependencies"]
            .iter()
            .any(|table| manifest[table].get(name).is_some())
    };
    let uses = |manager: &str, lock: &str| {
        folder.has(lock)
            || manifest["packageManager"]
                .as_str()
                .is_some_and(|name| name.starts_with(manager))
    };
    let (run_script, run_tool) = if uses("pnpm", "pnpm-lock.yaml") {
        ("pnpm run test", "pnpm exec")
    } else if uses("yarn", "yarn.lock") {
        ("yarn run test", "yarn run")
    } else {
        ("npm test --", "npx --no --")
    };

    // The script knows the project's set-up, but flags reach only its last command.
    let script = manifest["scripts"]["test"].as_str().unwrap_or_default();
    let last_command: Vec<&str> = script
        .rsplit(['&', ';', '|'])
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    let ends_in = |runner: &str| {
        let program = |word: &str| {
            word.rsplit('/')
                .next()
                .unwrap_or(word)
                .trim_start_matches('_')
                .trim_end_matches(".js")
                == runner
        };
        last_command
            .iter()
            .any(|word| program(word) || (runner == "jest" && *word == "react-scripts"))
    };
    let test = if let Some((_, flags)) = RUNNERS.iter().find(|(runner, _)| ends_in(runner)) {
        format!("{run_script} {flags}")
    } else if script.split_whitespace().any(|word| word == "--test") {
        node(script, run_script.trim_end_matches(" --"))
    } else if let Some((runner, flags)) = RUNNERS.iter().find(|(runner, _)| depends_on(runner)) {
        format!("{run_tool} {runner} {flags}")
    } else if folder.mentions(&[".js", ".mjs", ".cjs"], &["'node:test'", "\"node:test\""]) {
        "node --test --test-reporter=tap".to_owned()
    } else {
        return None;
    };
    let uses_eslint = depends_on("eslint")
        || folder
            .names()
            .any(|name| name.starts_with("eslint.config.") || name.starts_with(".eslintrc"));
    let lint = uses_eslint.then(|| format!("{run_tool} eslint --format json ."));
    Some(Toolchain {
        name: "js",
        test,
        has_tests: folder.files().any(|(path, _)| is_test(&path)),
        lint,
        reports: None,
    })
}

/// Node takes no flag after a file's name, and refuses a second reporter.
fn node(script: &str, run_script: &str) -> String {
    let command = if script.contains("--test-reporter") {
        let reporter =
            regex::Regex::new(r"\s--test-reporter(-destination)?[= ]\S+").expect("a valid pattern");
        format!(
            "PATH=\"$PWD/node_modules/.bin:$PATH\"; {}",
            reporter.replace_all(script, "")
        )
    } else {
        run_script.to_owned()
    };
    format!("export NODE_OPTIONS=\"$NODE_OPTIONS --test-reporter=tap\"; {command}")
}
