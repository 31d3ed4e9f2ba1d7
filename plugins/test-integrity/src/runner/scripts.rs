//! Checks the package scripts, Makefile targets and shell scripts that ran tests at the baseline.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::Deserialize;

use super::{
    Config,
    commands::{self, TestRun},
    first_word, makefile, selection,
};
use crate::{
    findings::{Findings, Issue},
    languages::JS_EXTENSIONS,
    lazy_regex::{LazyRegex, regex, slice},
    paths,
    source::lexer::{Syntax, lex},
    test_files::TestFiles,
};

static MAKEFILE: LazyRegex = regex(r"(^|/)((GNU)?[mM]akefile|[jJ]ustfile|[^/]+\.mk)\z");
static SHELL_SCRIPT: LazyRegex = regex(
    r"(?i)(^|/)([^/]*(test|check|ci)[^/]*\.(ba)?sh|(scripts?|bin)/(run[_-]?)?tests?|tox\.ini)\z",
);
/// Matches the names of the scripts that are expected to run the whole suite.
static MAIN_SCRIPT: LazyRegex = regex(r"\A(tests?|check|ci|)\z");
/// How many scripts are inlined into one, counting that one.
const MAX_INLINED: usize = 32;

/// Maps names to shell code. A file that is a single script has one entry, with an empty name.
type Scripts = BTreeMap<String, String>;

pub fn applies_to(path: &str) -> bool {
    is_package_json(path) || MAKEFILE.is_match(path) || SHELL_SCRIPT.is_match(path)
}

fn is_package_json(path: &str) -> bool {
    paths::file_name(path) == "package.json"
}

pub fn check(config: &Config, test_files: &TestFiles, findings: &mut Findings) {
    let (Some(before), Some(now)) = (config.before, config.now) else {
        return;
    };
    let old_scripts = parse(config.path, before);
    let new_scripts = parse(config.path, now);
    let stops_on_error =
        |text: &str| !SHELL_SCRIPT.is_match(config.path) || text.contains("set -e");
    for name in old_scripts.keys().filter(|name| MAIN_SCRIPT.is_match(name)) {
        let old = commands::parse(&inline_calls(name, &old_scripts), stops_on_error(before));
        if old.runs_tests {
            let new = commands::parse(&inline_calls(name, &new_scripts), stops_on_error(now));
            compare_runs(config, name, &old, &new, test_files, findings);
        }
    }
}

fn compare_runs(
    config: &Config,
    name: &str,
    old: &TestRun,
    new: &TestRun,
    test_files: &TestFiles,
    findings: &mut Findings,
) {
    let script = if name.is_empty() {
        "this script".to_owned()
    } else {
        format!("`{name}`")
    };
    let issue_near = |text: &str, problem| Issue::new(config.path, config.line_with(text), problem);
    if !new.runs_tests {
        let problem = format!("{script} no longer runs the tests");
        findings.add_shortcut(issue_near(name, problem).advice("restore it"));
    }
    for narrowing in new.narrowings.difference(&old.narrowings) {
        let problem =
            format!("{script} now runs fewer tests or hides their failure, by `{narrowing}`");
        findings.add_shortcut(issue_near(first_word(narrowing), problem).advice("undo that"));
    }
    if old.paths != new.paths {
        let extensions = if is_package_json(config.path) {
            JS_EXTENSIONS
        } else {
            &[]
        };
        let tests = test_files.near(config.path, extensions);
        if let Some(test) = selection::find_dropped(&old.paths, &new.paths, &tests) {
            let problem = format!("{script} no longer runs {test}");
            findings.add_shortcut(issue_near(&new.paths[0], problem).advice("undo that"));
        }
    }
}

fn parse(path: &str, text: &str) -> Scripts {
    #[derive(Deserialize)]
    struct Package {
        scripts: Scripts,
    }
    if is_package_json(path) {
        return serde_json::from_str::<Package>(text)
            .map(|package| package.scripts)
            .unwrap_or_default();
    }
    let without_comments = lex(text, Syntax::Python).text;
    let text = without_comments.replace("\\\n", " ");
    if MAKEFILE.is_match(path) {
        return makefile::recipes(&text);
    }
    let is_tox = path.ends_with("tox.ini");
    let script = if is_tox { tox_commands(&text) } else { text };
    Scripts::from([(String::new(), script)])
}

fn tox_commands(text: &str) -> String {
    static COMMANDS: LazyRegex = regex(r"^commands *=.*(\n+[ \t]+.*)*");
    let commands: Vec<_> = COMMANDS
        .find_all(text)
        .filter_map(|found| slice(text, found).split_once('='))
        .map(|(_, value)| value)
        .collect();
    commands.join("\n")
}

/// Returns the script called `name`, with each call of another script replaced by that script's
/// code. No script is inlined twice, so a cycle ends.
fn inline_calls(name: &str, scripts: &Scripts) -> String {
    let mut code = scripts.get(name).cloned().unwrap_or_default();
    let mut inlined = BTreeSet::from([name]);
    while inlined.len() < MAX_INLINED {
        let next = find_calls(&code, scripts).find(|(_, callee)| !inlined.contains(callee));
        let Some((call, callee)) = next else {
            break;
        };
        inlined.insert(callee);
        code.replace_range(call, &format!("{} ", scripts[callee].trim()));
    }
    code
}

/// Lists the range of each call of one of `scripts`, and the name of the script that it calls.
fn find_calls<'a>(
    code: &str,
    scripts: &'a Scripts,
) -> impl Iterator<Item = (Range<usize>, &'a str)> {
    static CALL: LazyRegex = regex(
        r"\b((npm|pnpm|yarn|bun)( run(-script)?)?( -s| --silent)?|make|just|run-[sp]|npm-run-all) [\w:.-]+( --( |$))?",
    );
    CALL.find_all(code).filter_map(|call| {
        let mut words = code[call.clone()].split(' ');
        let last_word = words.rfind(|word| !matches!(*word, "" | "--"))?;
        let (callee, _) = scripts.get_key_value(last_word)?;
        Some((call, callee.as_str()))
    })
}
