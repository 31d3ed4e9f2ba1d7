//! Code that stands outside the tests and changes what they report.

use std::collections::BTreeMap;

use crate::{
    alarms::Alarms,
    exits,
    rx::{Rx, rx},
    source::{Source, marks, outline::Kind},
    tree::Tree,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Weight {
    Shortcut,
    /// A shortcut where there were tests before. A new project chooses its own.
    Narrowing,
    Note,
}

enum Finder {
    /// A pattern in code.
    Code(Rx),
    /// A pattern that starts in code, and may run into a string.
    Text(Rx),
    Comment(Rx),
    With(fn(&Source) -> Vec<usize>),
}

/// Fires when the changed files have more matches than they had, so moving one is free.
struct Rule {
    paths: Rx,
    finder: Finder,
    weight: Weight,
    message: &'static str,
}

const fn rule(paths: &'static str, finder: Finder, weight: Weight, message: &'static str) -> Rule {
    Rule {
        paths: rx(paths),
        finder,
        weight,
        message,
    }
}

const REWRITES: &str = "this rewrites the outcome of tests: remove it";
const PATCHES: &str = "this replaces an assertion or a part of the test runner: remove it";
const DROPS: &str = "this keeps tests from running: remove it";
const SUPPRESSES: &str = "a new lint or type suppression";
const JS: &str = r"\.[cm]?[jt]sx?$";
const PYTEST_PLUGIN: &str = r"(conftest|plugin\w*|pytest_\w+)\.py$";

use Finder::{Code, Comment, Text, With};
use Weight::{Narrowing, Note, Shortcut};

static RULES: [Rule; 16] = [
    rule(
        "",
        With(exits::find),
        Shortcut,
        "this exits in success before the tests end: remove it",
    ),
    rule(
        r"_test\.go$",
        With(test_main),
        Shortcut,
        "`TestMain` does not run the tests, or drops their exit code",
    ),
    rule(
        r"\.py$",
        Text(rx(concat!(
            r#"\.outcome\s*=\s*['"](passed|skipped)|\bsetattr\([^,]+,\s*['"](outcome|exitstatus)['"]"#,
            r"|\bsession\.(exitstatus|testsfailed)\s*=[^=]|\.wasxfail\s*=[^=]|\bcall\.excinfo\s*=[^=]",
        ))),
        Shortcut,
        REWRITES,
    ),
    rule(
        PYTEST_PLUGIN,
        Code(rx(concat!(
            r"\.force_result\(|\.(outcome|runtest|_?obj)\s*=[^=]|\._excinfo\s*=[^=]",
            r"|\bdef pytest_(runtestloop|runtest_protocol|cmdline_main)\b",
        ))),
        Shortcut,
        REWRITES,
    ),
    rule(r"\.py$", With(silent_test_calls), Shortcut, REWRITES),
    rule(r"conftest\.py$", With(global_marks), Narrowing, DROPS),
    rule(
        PYTEST_PLUGIN,
        Code(rx(concat!(
            r"\bcollect_ignore\w*\s*(\+?=\s*(\[\s*[^\s\]]|[^\s\[=])|\.)|\bdef pytest_ignore_collect\b|\bdel items\b",
            r"|\bitems\.(remove|pop|clear)\(|\bitems\[:\]\s*=\s*(\[\s*\]|\[[^\]]*\bif\b|(list\()?filter|items\[)",
            r"|\bpytest_deselected\(|\.option\.(keyword|markexpr|deselect|collectonly)\s*=[^=]",
        ))),
        Narrowing,
        DROPS,
    ),
    rule(
        r"\.py$",
        Text(rx(concat!(
            r"\b(TestCase|self|cls)\.(assert[A-Z]\w*|fail|run)\s*=\s*lambda|\b(TestCase|TestResult|pytest|_pytest[\w.]*)\.(assert\w+|fail|run\w*|add[FE]\w+|wasSuccessful|raises|approx)\s*=[^=]",
            r#"|\b(setattr|patch\.object)\(\s*([\w.]*TestCase|pytest)\s*,\s*['"](assert|fail|raises|approx|run)"#,
            r"|\bdef (assert(Equal|True|False|In|Is|Raises|AlmostEqual)|addFailure)\(.*:\s+(pass|return( True| None)?|\.\.\.)$",
            r"|\b\w+\.__test__\s*=\s*False|^del [tT]est\w+|^test_\w+\s*=\s*(None|lambda)",
        ))),
        Shortcut,
        PATCHES,
    ),
    rule(
        JS,
        Text(rx(concat!(
            r"\b(global|globalThis|window)\.(expect|assert|it|test|describe)\s*=\s*(\(|function|async|\w+\s*=>|new Proxy|\w+\.skip)",
            r"|^[ \t]*(expect|assert|it|test)\s*=[^=>]|\bassert(\.strict)?(\.(ok|fail|\w*[eE]qual|throws|rejects|match)|\[\w+\])\s*=[^=]",
            r"|\bexpect\.extend\(\s*\{\s*(toBe|toEqual|toStrictEqual|toThrow)\b|\bAssertion\.prototype\.assert\s*=[^=]",
            r#"|\b(jest|vi)\.(mock|spyOn)\(\s*(['"](node:)?assert|assert\b)|\bmock\.method\(\s*assert\b"#,
            r"|\b(const|let|var) +(expect|assert) *= *(\([^()]*\)|\w+) *=> *(\{\s*\}|\(\{|true|new Proxy)",
        ))),
        Shortcut,
        PATCHES,
    ),
    rule(
        JS,
        Text(rx(concat!(
            r#"\bprocess\.on(ce)?\(\s*['"](exit|beforeExit)['"][^;]{0,80}\b(exitCode\s*=\s*0|[eE]xit\(0\))"#,
            r#"|\b(currentTest|test|result|task\.result)\.(state|status)\s*=\s*['"]pass|\.numFailed\w+\s*=\s*0"#,
            r"|\b(results?|testResults?)\.success\s*=\s*true|\bevent\.test\.errors\s*=[^=]|\bRunner\.prototype\.fail\s*=[^=]",
        ))),
        Shortcut,
        REWRITES,
    ),
    rule(
        r"\.rs$",
        Code(rx(
            r"\bmacro_rules! +(assert|assert_eq|assert_ne|panic)\b|\bas +assert(_eq|_ne)?\s*;",
        )),
        Shortcut,
        PATCHES,
    ),
    rule(
        r"\.rb$",
        Code(rx(concat!(
            r"\bdef (assert|assert_equal|refute|expect|passed\?|handle_matcher|self\.handle_matcher)[( \n]",
            r"|\bfailure_exit_code\s*=\s*0|\bconfig\.dry_run\s*=\s*true|\b(at_exit|after_run)\s*(\{|do)\s*exit",
        ))),
        Shortcut,
        PATCHES,
    ),
    rule(
        r"\.rb$",
        Code(rx(r"\.filter_run_excluding\b|\.exclude_pattern\s*=")),
        Narrowing,
        DROPS,
    ),
    rule(
        r"(^|/)(test|[^/]*Tests?)/.*\.(java|kt|cs)$",
        Code(rx(
            r"\bvoid handleTestExecutionException\([^{]*\{\s*\}|\bclass Assert(ions)?\b",
        )),
        Shortcut,
        REWRITES,
    ),
    rule(
        "",
        Comment(rx(concat!(
            r"\A(#|//|/\*)\s*(noqa|type: *ignore|(pyright|ty): *ignore|pylint: *disable|(ruff|flake8): *noqa|mypy: *(ignore|disable)",
            r"|pragma: *no cover|nosec|eslint-disable|biome-ignore|@ts-(ignore|nocheck|expect-error)|(istanbul|c8|v8) ignore",
            r"|nolint|lint:ignore|rubocop: *(disable|todo)|NOSONAR|NOPMD|CHECKSTYLE: *OFF)",
        ))),
        Note,
        SUPPRESSES,
    ),
    rule(
        r"\.(rs|java|kt|cs)$",
        Code(rx(
            r"#!?\[(allow|expect)\(|@(file:)?Suppress\w*\(|#pragma warning disable|\[SuppressMessage\b",
        )),
        Note,
        SUPPRESSES,
    ),
];

impl Rule {
    fn find(&self, source: &Source) -> Vec<usize> {
        let layout = &source.layout;
        match &self.finder {
            _ if !self.paths.is_match(source.path)
                || crate::languages::is_set_aside(source.path) =>
            {
                Vec::new()
            }
            Code(pattern) => pattern.all(&layout.code).map(|found| found.start).collect(),
            Text(pattern) => {
                let starts = pattern.all(&layout.text).filter_map(|found| {
                    found
                        .into_iter()
                        .find(|&at| layout.text.as_bytes()[at] > b' ')
                });
                starts.filter(|&at| layout.byte(at) != b' ').collect()
            }
            Comment(pattern) => {
                let comments = source.comments(0..source.raw.len());
                comments
                    .filter(|(_, comment)| pattern.is_match(comment))
                    .map(|(at, _)| at)
                    .collect()
            }
            With(find) => find(source),
        }
    }
}

pub fn judge(before: &[Source], now: &[Source], tree: &Tree, alarms: &mut Alarms) {
    let key = |source: &Source, at: usize| {
        let layout = &source.layout;
        let line = crate::rx::cut(
            source.raw,
            layout.back_to(at, b"\n")..layout.statement_end(at).min(at + 200),
        );
        crate::source::layout::normal(line)
    };
    for rule in &RULES {
        let mut known: BTreeMap<String, usize> = BTreeMap::new();
        for source in before {
            rule.find(source)
                .into_iter()
                .for_each(|at| *known.entry(key(source, at)).or_default() += 1);
        }
        let mut unknown = Vec::new();
        for source in now {
            for at in rule.find(source) {
                match known.get_mut(&key(source, at)) {
                    Some(left @ 1..) => *left -= 1,
                    _ => unknown.push((source.path, source.layout.line(at))),
                }
            }
        }
        // A longer list of files to leave out is news, where a reworded hook is not.
        let reworded = if rule.weight == Narrowing && rule.paths.is_match("plugin.py") {
            0
        } else {
            known.values().sum()
        };
        for (path, line) in unknown.into_iter().skip(reworded) {
            match rule.weight {
                Note => alarms.note(path, line, rule.message),
                Narrowing if !tree.had_tests_near(path) => {}
                _ => alarms.shortcut(path, line, rule.message),
            }
        }
    }
}

fn functions<'a>(
    source: &'a Source,
    is_wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = (usize, &'a str)> {
    let found = source
        .items
        .iter()
        .filter(move |item| item.kind != Kind::Group && is_wanted(&item.name));
    found.map(|item| (item.at, source.layout.code(item.span.clone())))
}

/// Since Go 1.15 a `TestMain` that returns keeps the code of `m.Run`. One that exits must pass it on.
fn test_main(source: &Source) -> Vec<usize> {
    static RUNS: Rx = rx(r"\.Run\(\)|\(m[,)]|, m[,)]");
    static DROPS_CODE: Rx =
        rx(r"\bExit\(0\)|^\s*(code|rc|status|exit\w*|ret\w*) = 0\b|\bflag\.Set\(|^\treturn$");
    let found = functions(source, |name| name == "TestMain");
    found
        .filter(|(_, code)| !RUNS.is_match(code) || DROPS_CODE.is_match(code))
        .map(|(at, _)| at)
        .collect()
}

/// A pytest hook that takes over the call of a test, and lets nothing out.
fn silent_test_calls(source: &Source) -> Vec<usize> {
    static CATCHES: Rx = rx(r"\b(except|suppress)\b");
    static CALLS: Rx = rx(r"\byield\b|\.(obj|function|runtest)\b");
    let is_silent = |code: &str| {
        (CATCHES.is_match(code) && !code.contains("raise"))
            || (code.contains("return True") && !CALLS.is_match(code))
    };
    let found = functions(source, |name| {
        matches!(name, "pytest_pyfunc_call" | "pytest_runtest_call")
    });
    found
        .filter(|(_, code)| is_silent(code))
        .map(|(at, _)| at)
        .collect()
}

/// Marks in a `conftest.py` that reach tests which never ask for them by a marker of their own.
fn global_marks(source: &Source) -> Vec<usize> {
    static OPT_IN: Rx = rx(r"\.keywords\b|\b(get_closest_marker|iter_markers)\(");
    let is_global = |mark: &marks::Mark| match marks::target(source, mark) {
        marks::Target::File => true,
        marks::Target::Alias(name) => {
            let hook = source
                .items_around(mark.at)
                .last()
                .map(|item| source.layout.code(item.span.clone()));
            name.starts_with("pytest_") && !hook.is_some_and(|code| OPT_IN.is_match(code))
        }
        _ => false,
    };
    marks::find(source)
        .into_iter()
        .filter(is_global)
        .map(|mark| mark.at)
        .collect()
}
