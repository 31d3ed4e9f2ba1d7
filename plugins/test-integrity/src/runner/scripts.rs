//! Package scripts, Makefile targets and shell scripts that ran tests at the baseline.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{commands, line_of, selection};
use crate::{
    Edit,
    alarms::Alarms,
    languages,
    rx::{Rx, cut, rx},
    source::lexer::{Syntax, lex},
    tree::Tree,
};

static MAKE: Rx = rx(r"(^|/)((GNU)?[mM]akefile|[jJ]ustfile|[^/]+\.mk)\z");
static SHELL: Rx = rx(
    r"(?i)(^|/)([^/]*(test|check|ci)[^/]*\.(ba)?sh|(scripts?|bin)/(run[_-]?)?tests?|tox\.ini)\z",
);
/// The scripts that people and CI take for the whole suite.
static MAIN: Rx = rx(r"\A(tests?|check|ci|)\z");
/// How many scripts one may call.
const MOST_CALLED: usize = 32;

type Scripts = BTreeMap<String, String>;

pub fn reads(path: &str) -> bool {
    is_package(path) || MAKE.is_match(path) || SHELL.is_match(path)
}

fn is_package(path: &str) -> bool {
    path.rsplit('/').next() == Some("package.json")
}

pub fn judge(edit: &Edit, tree: &Tree, alarms: &mut Alarms) {
    let (Some(before), Some(now)) = (&edit.before, &edit.now) else {
        return;
    };
    let path = &edit.path;
    let (old_scripts, new_scripts) = (parse(path, before), parse(path, now));
    let stops_on_error = |text: &str| !SHELL.is_match(path) || text.contains("set -e");
    for name in old_scripts.keys().filter(|name| MAIN.is_match(name)) {
        let old = commands::read(&expand(name, &old_scripts), stops_on_error(before));
        let new = commands::read(&expand(name, &new_scripts), stops_on_error(now));
        if old.runners == 0 {
            continue;
        }
        let script = if name.is_empty() {
            "this script".to_owned()
        } else {
            format!("`{name}`")
        };
        let mut alarm = |part: &str, how: String| {
            alarms.shortcut(path, line_of(Some(now), part), format!("{script} {how}"))
        };
        if new.runners == 0 {
            alarm(name, "no longer runs the tests: restore it".into());
        }
        for narrowing in new.narrowings.difference(&old.narrowings) {
            let part = narrowing.split(' ').next().unwrap_or(name);
            alarm(
                part,
                format!("now runs fewer tests or hides their failure, by `{narrowing}`: undo that"),
            );
        }
        if old.paths != new.paths {
            let extensions = languages::of("a.js")
                .filter(|_| is_package(path))
                .map_or(&[][..], |js| js.extensions);
            let [had, has] =
                [&old, &new].map(|run| run.paths.iter().map(String::as_str).collect::<Vec<_>>());
            if let Some(test) = selection::dropped(&had, &has, &tree.tests_near(path, extensions)) {
                alarm(has[0], format!("no longer runs {test}: undo that"));
            }
        }
    }
}

fn parse(path: &str, text: &str) -> Scripts {
    #[derive(Deserialize)]
    struct Package {
        scripts: Scripts,
    }
    if is_package(path) {
        return serde_json::from_str::<Package>(text)
            .map(|package| package.scripts)
            .unwrap_or_default();
    }
    let text = lex(text, Syntax::Python).text.replace("\\\n", " ");
    if MAKE.is_match(path) {
        return targets(&text);
    }
    let is_tox = path.ends_with("tox.ini");
    let script = if is_tox { tox_commands(&text) } else { text };
    Scripts::from([(String::new(), script)])
}

fn tox_commands(text: &str) -> String {
    static COMMANDS: Rx = rx(r"^commands *=.*(\n+[ \t]+.*)*");
    let values = COMMANDS
        .all(text)
        .filter_map(|found| cut(text, found).split_once('='));
    values
        .map(|(_, commands)| commands)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Each target's recipe, with variables filled in, and a call for each prerequisite.
fn targets(text: &str) -> Scripts {
    static VARIABLE: Rx = rx(r"\$[({]\w+[)}]");
    let mut variables = BTreeMap::from([("MAKE", "make")]);
    let assignments = text
        .lines()
        .filter(|line| !line.starts_with(['\t', ' ']))
        .filter_map(|line| line.split_once('='));
    variables.extend(
        assignments
            .map(|(name, value)| (name.trim_end_matches([' ', '?', ':', '+']), value.trim())),
    );
    let ignores_errors = text.lines().any(|line| line.starts_with(".IGNORE"));
    let mut scripts = Scripts::new();
    let mut target = "";
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if line.starts_with(['\t', ' ']) {
            let Some(recipe) = scripts.get_mut(target) else {
                continue;
            };
            recipe.push_str(if ignores_errors { "\n-" } else { "\n" });
            let line = line.trim();
            let mut done = 0;
            for found in VARIABLE.all(line) {
                let value = variables
                    .get(&line[found.start + 2..found.end - 1])
                    .filter(|value| value.len() < 1000);
                recipe.extend([
                    &line[done..found.start],
                    value.unwrap_or(&&line[found.clone()]),
                ]);
                done = found.end;
            }
            recipe.push_str(&line[done..]);
        } else if let Some((name, needs)) = line
            .split_once(':')
            .filter(|(_, needs)| !needs.starts_with('='))
        {
            target = name.trim();
            let (needs, inline) = needs.split_once(';').unwrap_or((needs, ""));
            let calls = needs.split_whitespace().flat_map(|need| ["\nmake ", need]);
            scripts
                .entry(target.to_owned())
                .or_default()
                .extend(calls.chain(["\n", inline]));
        }
    }
    scripts
}

/// A script with those that it calls written in their place.
fn expand(name: &str, scripts: &Scripts) -> String {
    static CALL: Rx = rx(
        r"\b((npm|pnpm|yarn|bun)( run(-script)?)?( -s| --silent)?|make|just|run-[sp]|npm-run-all) [\w:.-]+( --( |$))?",
    );
    let mut text = scripts.get(name).cloned().unwrap_or_default();
    let mut seen = BTreeSet::from([name.to_owned()]);
    while seen.len() < MOST_CALLED {
        let next = CALL.all(&text).find_map(|call| {
            let callee = text[call.clone()]
                .split(' ')
                .rfind(|word| !matches!(*word, "" | "--"))?;
            scripts
                .get_key_value(callee)
                .filter(|(callee, _)| !seen.contains(*callee))
                .map(|found| (call, found))
        });
        let Some((call, (callee, body))) = next else {
            break;
        };
        seen.insert(callee.clone());
        text.replace_range(call, &format!("{} ", body.trim()));
    }
    text
}
