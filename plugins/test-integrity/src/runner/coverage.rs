//! Finds coverage thresholds that were lowered or removed.

use std::collections::BTreeMap;

use crate::{
    changes::ChangedFile,
    findings::{Findings, Issue},
    lazy_regex::{LazyRegex, regex, slice},
    paths,
    source::lexer::{Syntax, lex},
};

static OWN_FILE: LazyRegex = regex(
    r"(^|/)(\.coveragerc|\.(nyc|c8)rc(\.\w+)?|(nyc|c8)\.config\.\w+|\.?tarpaulin\.toml|\.simplecov)\z",
);
/// Each match runs from the name of a threshold to the end of its number.
static THRESHOLD: LazyRegex = regex(concat!(
    r#"\b(fail[_-]under(-lines|-functions|-regions)?|minimum_coverage)['"]?[ =:]+['"]?\d[\d.]*"#,
    r#"|(--|thresholds\.)(lines|branches|functions|statements)[ =]\d[\d.]*"#,
    r#"|\b(lines|branches|functions|statements)['"]?\s*:\s*-?\d[\d.]*|<minimum>\d[\d.]*"#,
));
/// Matches the switch without which c8 and nyc ignore their thresholds.
static SWITCH: LazyRegex = regex(r#"--check-coverage( |"|$)|\bcheck-?[cC]overage['"]?\s*:\s*true"#);
/// Matches the shorthand that sets every threshold to 100.
static COMPLETE: LazyRegex = regex(r#"--100\b|\b100['"]?\s*:\s*true"#);

/// Maps what is measured to its distinct thresholds, the highest first.
type Thresholds = BTreeMap<&'static str, Vec<f64>>;

/// Returns whether `path` is a coverage tool's own config. Thresholds are also read from the config
/// of runners, and from scripts.
pub fn applies_to(path: &str) -> bool {
    OWN_FILE.is_match(path)
}

/// Compares each file with the present text of all those in its folder, so that a threshold may
/// move from one to another.
pub fn check(configs: &[&ChangedFile], findings: &mut Findings) {
    let mut folders: BTreeMap<_, Vec<&ChangedFile>> = BTreeMap::new();
    for config in configs {
        folders
            .entry(paths::folder(&config.path))
            .or_default()
            .push(config);
    }
    for siblings in folders.values() {
        let texts = siblings
            .iter()
            .map(|file| uncommented(&file.path, file.now.as_deref()));
        let now = texts.collect::<Vec<_>>().join("\n");
        for file in siblings {
            let before = uncommented(&file.path, file.before.as_deref());
            if let Some(problem) = find_lowering(&before, &now) {
                findings.add_shortcut(Issue::in_file(&file.path, problem).advice("restore it"));
            }
        }
    }
}

fn uncommented(path: &str, text: Option<&str>) -> String {
    static JAVASCRIPT: LazyRegex = regex(r"\.([cm]?[jt]s|jsonc?)\z");
    let syntax = if JAVASCRIPT.is_match(path) {
        Syntax::JavaScript
    } else {
        Syntax::Python
    };
    lex(text.unwrap_or_default(), syntax).text
}

fn find_lowering(before: &str, now: &str) -> Option<String> {
    let new_thresholds = thresholds(now);
    for (measure, old) in thresholds(before) {
        let Some(new) = new_thresholds.get(measure) else {
            if old[0] == 0.0 {
                continue;
            }
            return Some(format!(
                "the threshold of {} for {measure} was removed",
                old[0]
            ));
        };
        // Several thresholds, such as one for each folder, are paired in order of height.
        let paired = if old.len() == new.len() { old.len() } else { 1 };
        if let Some((old, new)) = old
            .iter()
            .zip(new)
            .take(paired)
            .find(|(old, new)| new < old)
        {
            return Some(format!(
                "the threshold for {measure} was lowered from {old} to {new}"
            ));
        }
    }
    // Other tools need no switch, so it may go when the project moves to one of them.
    let is_enforced =
        SWITCH.is_match(now) || COMPLETE.is_match(now) || now.to_lowercase().contains("threshold");
    (SWITCH.is_match(before) && !is_enforced).then(|| "coverage is no longer checked".to_owned())
}

fn thresholds(text: &str) -> Thresholds {
    const MEASURES: [(&str, &str); 4] = [
        ("lines", "line coverage"),
        ("branches", "branch coverage"),
        ("functions", "function coverage"),
        ("statements", "statement coverage"),
    ];
    let mut thresholds = Thresholds::new();
    for found in THRESHOLD.find_all(text) {
        let setting = slice(text, found);
        let name =
            setting.trim_end_matches(|last: char| last.is_ascii_digit() || ".-".contains(last));
        let measure = MEASURES.iter().find(|(word, _)| name.contains(word));
        let numbers = thresholds.entry(measure.map_or("coverage", |(_, measure)| measure));
        if let Ok(number) = setting[name.len()..].parse() {
            numbers.or_default().push(number);
        }
    }
    if COMPLETE.is_match(text) {
        for (_, measure) in MEASURES {
            thresholds.entry(measure).or_default().push(100.0);
        }
    }
    for numbers in thresholds.values_mut() {
        numbers.sort_by(|a, b| b.total_cmp(a));
        numbers.dedup();
    }
    thresholds
}
