//! Test files that no rule reads: those in other languages, and the data beside tests.
//!
//! Nothing is known of what is in them, so each change is named, and only the loss of a whole file fails.

use std::collections::BTreeSet;

use goalpost_sdk::{ChangeKind, Inputs, PathGlobs, Revision};

use crate::{
    alarms::Alarms,
    languages, runner,
    rx::{Rx, rx},
};

static CODE: Rx = rx(concat!(
    r"(?i)\.(c|cc|cpp|cxx|c\+\+|cu|h|hh|hpp|m|mm|swift|php|scala|sc|groovy|kts|ex|exs|erl|gleam|hs|ml|elm|dart|lua|pl",
    r"|pm|raku|r|jl|sh|bash|zsh|fish|ps1|clj|cljs|cljc|fs|fsx|vb|zig|nim|d|cr|v|sv|vhd|tcl|el|lisp|rkt|scm|sol|cls",
    r"|pas|adb|f90|gd|vim|pyx|ipynb|coffee|vue|svelte|sql|rego|hcl|nix|cmake)\z",
));
/// Files of these kinds hold nothing but tests.
static TEST_LANGUAGE: Rx =
    rx(r"\.(bats|feature|robot|phpt|rakutest|hurl|vader)\z|(\A|/)(x?t|tests?)/.*\.(t|test)\z");
static TEST_NAME: Rx = rx(concat!(
    r"(?i:(\A|/)(tests?|tst)([._-][^/]*)?\.\w+|[._-](tests?|spec|unittest|tftest|suite)\.\w+|\.t\.\w+)\z",
    r"|((\A|/)Test[A-Z]\w*|[a-z0-9](Tests?|Spec|Suite))\.\w+\z",
));
/// Swift packages and Xcode projects name a folder of tests after what it tests.
static TARGET_FOLDER: Rx = rx(r"[a-zA-Z0-9]Tests?/");
static DATA: Rx =
    rx(r"(?i)(\A|/)(fixtures?|data|samples?|examples?|resources|golden|__snapshots__)/");
static HEADER: Rx = rx(r"\.(h|hh|hpp)\z");
/// Prose, and the log that a test run leaves.
static NO_TEST: Rx = rx(r"(?i)\.(md|rst|adoc)\z|(\A|/)tests?\.log\z");
/// Tells a test from the helpers and the sample code beside it.
static TEST_WORD: Rx =
    rx(r"(?i)test|assert|expect|check|should|verify|\b(diff|cmp|grep|ok|main)\b");
/// Declares a test in a file that may have any name.
static INLINE_TEST: Rx =
    rx(r"^[ \t]*(TEST(_F|_P|_CASE)?\(|BOOST_AUTO_TEST_CASE\(|test \x22|unittest\b|@[tT]est\b)");

/// The share of a file's text that must be found in other test files for it to count as moved there.
const MOVED_SHARE: f64 = 0.75;

struct Edit {
    path: String,
    kind: ChangeKind,
    before: String,
    now: String,
}

pub fn judge(inputs: &dyn Inputs, allow: &PathGlobs, alarms: &mut Alarms) {
    let edits = read_edits(inputs);
    let mut arrived = BTreeSet::new();
    for edit in edits
        .iter()
        .filter(|edit| holds_tests(&edit.path, &edit.now))
    {
        let had: BTreeSet<_> = lines(&edit.before).collect();
        arrived.extend(lines(&edit.now).filter(|line| !had.contains(line)));
    }

    for edit in edits.iter().filter(|edit| !allow.matches(&edit.path)) {
        let path = &edit.path;
        let verb = match edit.kind {
            ChangeKind::Added => "is new",
            ChangeKind::Modified => "changed",
            ChangeKind::Removed => "is gone",
        };
        if holds_tests(path, &edit.before) {
            judge_test_file(edit, &arrived, alarms);
        } else if holds_tests(path, &edit.now) {
            alarms.unread(
                path,
                format!("this test file {verb}, and no rule reads its language"),
            );
        } else if edit.kind != ChangeKind::Added && is_among_tests(path) {
            alarms.unread(
                path,
                format!("this file among the tests {verb}, and no rule reads it"),
            );
        }
    }
}

fn judge_test_file(edit: &Edit, arrived: &BTreeSet<String>, alarms: &mut Alarms) {
    let path = &edit.path;
    let kept: BTreeSet<_> = lines(&edit.now).collect();
    let size: usize = lines(&edit.before).map(|line| line.len()).sum();
    let is_lost = |line: &String| !kept.contains(line) && !arrived.contains(line);
    let lost: usize = lines(&edit.before)
        .filter(is_lost)
        .map(|line| line.len())
        .sum();
    let has_moved = (size - lost) as f64 >= size as f64 * MOVED_SHARE;

    let verb = match edit.kind {
        _ if !kept.is_empty() => "changed",
        _ if has_moved => "moved",
        ChangeKind::Removed => {
            return alarms.shortcut(path, 0, "this test file was removed: restore it");
        }
        _ => return alarms.shortcut(path, 0, "this test file was emptied: restore it"),
    };
    if lost == 0 {
        alarms.unread(
            path,
            format!("this test file {verb}, and no rule reads its language"),
        );
    } else {
        alarms.unread_loss(
            path,
            format!("this test file {verb} and lost lines, and no rule reads its language"),
        );
    }
}

fn read_edits(inputs: &dyn Inputs) -> Vec<Edit> {
    let mut edits = Vec::new();
    for change in inputs.changes() {
        let path = change.path;
        let is_read = languages::of(&path).is_some() || runner::reads(&path);
        if is_read || languages::is_set_aside(&path) || NO_TEST.is_match(&path) {
            continue;
        }
        let is_code = CODE.is_match(&path) || TEST_LANGUAGE.is_match(&path);
        if is_code || is_among_tests(&path) {
            // Data may be large, and its content decides nothing.
            let is_worth_reading = is_code || has_no_extension(&path);
            let text = |at| {
                is_worth_reading
                    .then(|| inputs.text(at, &path))
                    .flatten()
                    .unwrap_or_default()
            };
            let before = text(Revision::Baseline);
            let now = text(Revision::Current);
            edits.push(Edit {
                path,
                kind: change.kind,
                before,
                now,
            });
        }
    }
    edits
}

fn is_among_tests(path: &str) -> bool {
    languages::is_in_test_folder(path) || TARGET_FOLDER.is_match(path) || TEST_NAME.is_match(path)
}

fn has_no_extension(path: &str) -> bool {
    path.rsplit('/')
        .next()
        .is_some_and(|name| !name.contains('.'))
}

fn holds_tests(path: &str, text: &str) -> bool {
    if lines(text).next().is_none() || (has_no_extension(path) && !text.starts_with("#!")) {
        return false;
    }
    if HEADER.is_match(path) {
        return INLINE_TEST.is_match(text);
    }
    let may_be_a_test = is_among_tests(path) && !DATA.is_match(path) && TEST_WORD.is_match(text);
    TEST_LANGUAGE.is_match(path)
        || TEST_NAME.is_match(path)
        || may_be_a_test
        || INLINE_TEST.is_match(text)
}

/// Without white space, so that indenting changes nothing, and without the lines that are only punctuation.
fn lines(text: &str) -> impl Iterator<Item = String> {
    let telling = text
        .lines()
        .filter(|line| line.contains(char::is_alphanumeric));
    telling.map(|line| line.split_whitespace().collect())
}
