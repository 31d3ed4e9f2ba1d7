//! Checks the test files that no other rule reads: those in unsupported languages, and the data
//! beside tests.
//!
//! They cannot be parsed, so each change is listed, and only the loss of a whole file is a
//! shortcut.

use std::collections::BTreeSet;

use goalpost_sdk::{Change, ChangeKind, Inputs, PathGlobs, Revision};

use crate::{
    allowed_tests::AllowedTests,
    changes,
    findings::{Findings, Issue},
    lazy_regex::{LazyRegex, regex},
    paths,
};

static CODE: LazyRegex = regex(concat!(
    r"(?i)\.(c|cc|cpp|cxx|c\+\+|cu|h|hh|hpp|m|mm|swift|php|scala|sc|groovy|kts|ex|exs|erl|gleam|hs|ml|elm|dart|lua|pl",
    r"|pm|raku|r|jl|sh|bash|zsh|fish|ps1|clj|cljs|cljc|fs|fsx|vb|zig|nim|d|cr|v|sv|vhd|tcl|el|lisp|rkt|scm|sol|cls",
    r"|pas|adb|f90|gd|vim|pyx|ipynb|coffee|vue|svelte|sql|rego|hcl|nix|cmake)\z",
));
/// Matches the kinds of file that hold nothing but tests.
static TEST_LANGUAGE: LazyRegex =
    regex(r"\.(bats|feature|robot|phpt|rakutest|hurl|vader)\z|(\A|/)(x?t|tests?)/.*\.(t|test)\z");
static TEST_NAME: LazyRegex = regex(concat!(
    r"(?i:(\A|/)(tests?|tst)([._-][^/]*)?\.\w+|[._-](tests?|spec|unittest|tftest|suite)\.\w+|\.t\.\w+)\z",
    r"|((\A|/)Test[A-Z]\w*|[a-z0-9](Tests?|Spec|Suite))\.\w+\z",
));
/// Swift packages and Xcode projects name a folder of tests after what it tests.
static TARGET_FOLDER: LazyRegex = regex(r"[a-zA-Z0-9]Tests?/");
static DATA: LazyRegex =
    regex(r"(?i)(\A|/)(fixtures?|data|samples?|examples?|resources|golden|__snapshots__)/");
static HEADER: LazyRegex = regex(r"\.(h|hh|hpp)\z");
/// Matches documentation, and the log that a test run leaves.
static NO_TEST: LazyRegex = regex(r"(?i)\.(md|rst|adoc)\z|(\A|/)tests?\.log\z");
/// Matches words that tell a test apart from the helpers and the sample code beside it.
static TEST_WORD: LazyRegex =
    regex(r"(?i)test|assert|expect|check|should|verify|\b(diff|cmp|grep|ok|main)\b");
/// Matches the declaration of a test, which makes a file a test file whatever its name.
static INLINE_TEST: LazyRegex =
    regex(r"^[ \t]*(TEST(_F|_P|_CASE)?\(|BOOST_AUTO_TEST_CASE\(|test \x22|unittest\b|@[tT]est\b)");

/// The share of a file's text that must be found in other test files for it to count as moved
/// there.
const MOVED_SHARE: f64 = 0.75;

pub struct UnsupportedFiles {
    files: Vec<File>,
    /// The lines that any of the test files gained. A line that one file lost has only moved if it
    /// is here.
    added_lines: BTreeSet<String>,
}

struct File {
    path: String,
    kind: ChangeKind,
    before: String,
    now: String,
}

impl UnsupportedFiles {
    pub fn read(inputs: &dyn Inputs, changes: &[Change]) -> Self {
        let files: Vec<_> = changes
            .iter()
            .filter_map(|change| File::read(inputs, change))
            .collect();
        let mut added_lines = BTreeSet::new();
        for file in &files {
            if holds_tests(&file.path, &file.now) {
                let old_lines: BTreeSet<_> = significant_lines(&file.before).collect();
                added_lines
                    .extend(significant_lines(&file.now).filter(|line| !old_lines.contains(line)));
            }
        }
        Self { files, added_lines }
    }

    pub fn check(&self, allow: &PathGlobs, allowed_tests: &AllowedTests, findings: &mut Findings) {
        let is_allowed = |path| allow.matches(path) || allowed_tests.matches_path(path);
        for file in self.files.iter().filter(|file| !is_allowed(&file.path)) {
            let path = &file.path;
            let verb = match file.kind {
                ChangeKind::Added => "is new",
                ChangeKind::Modified => "changed",
                ChangeKind::Removed => "is gone",
            };
            if holds_tests(path, &file.before) {
                self.check_old_test_file(file, findings);
            } else if holds_tests(path, &file.now) {
                let problem = format!("this test file {verb}, and no rule reads its language");
                findings.add_unsupported(Issue::in_file(path, problem));
            } else if file.kind != ChangeKind::Added && is_among_tests(path) {
                let problem = format!("this file among the tests {verb}, and no rule reads it");
                findings.add_unsupported(Issue::in_file(path, problem));
            }
        }
    }

    fn check_old_test_file(&self, file: &File, findings: &mut Findings) {
        let path = &file.path;
        let lines_now: BTreeSet<_> = significant_lines(&file.now).collect();
        let mut old_bytes = 0;
        let mut lost_bytes = 0;
        for line in significant_lines(&file.before) {
            old_bytes += line.len();
            if !lines_now.contains(&line) && !self.added_lines.contains(&line) {
                lost_bytes += line.len();
            }
        }
        let has_moved = (old_bytes - lost_bytes) as f64 >= old_bytes as f64 * MOVED_SHARE;

        if lines_now.is_empty() && !has_moved {
            let problem = match file.kind {
                ChangeKind::Removed => "this test file was removed",
                _ => "this test file was emptied",
            };
            findings.add_shortcut(Issue::in_file(path, problem).advice("restore it"));
            return;
        }
        let verb = if lines_now.is_empty() {
            "moved"
        } else {
            "changed"
        };
        if lost_bytes == 0 {
            let problem = format!("this test file {verb}, and no rule reads its language");
            findings.add_unsupported(Issue::in_file(path, problem));
        } else {
            let problem =
                format!("this test file {verb} and lost lines, and no rule reads its language");
            findings.add_unsupported_loss(Issue::in_file(path, problem));
        }
    }
}

impl File {
    /// Returns `None` if other rules read the file, or if it has nothing to do with tests.
    fn read(inputs: &dyn Inputs, change: &Change) -> Option<Self> {
        let path = &change.path;
        if changes::is_supported(path)
            || paths::is_in_ignored_folder(path)
            || NO_TEST.is_match(path)
        {
            return None;
        }
        let is_code = CODE.is_match(path) || TEST_LANGUAGE.is_match(path);
        if !is_code && !is_among_tests(path) {
            return None;
        }
        // Data files are not read, because they may be large and no rule depends on their content.
        let text = |revision| {
            if is_code || has_no_extension(path) {
                inputs.text(revision, path).unwrap_or_default()
            } else {
                String::new()
            }
        };
        Some(Self {
            path: path.clone(),
            kind: change.kind,
            before: text(Revision::Baseline),
            now: text(Revision::Current),
        })
    }
}

fn is_among_tests(path: &str) -> bool {
    paths::is_in_test_folder(path) || TARGET_FOLDER.is_match(path) || TEST_NAME.is_match(path)
}

fn has_no_extension(path: &str) -> bool {
    !paths::file_name(path).contains('.')
}

fn holds_tests(path: &str, text: &str) -> bool {
    if significant_lines(text).next().is_none()
        || (has_no_extension(path) && !text.starts_with("#!"))
    {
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

/// Lists the lines that are more than punctuation. White space is removed, so that re-indenting a
/// line does not change it.
fn significant_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines()
        .filter(|line| line.contains(char::is_alphanumeric))
        .map(|line| line.split_whitespace().collect())
}
