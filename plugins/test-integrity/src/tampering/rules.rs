//! The table of patterns that show code to be tampering with a test run.

use self::{
    Matcher::{Code, Comment, Custom, Text},
    Severity::{Narrowing, Review, Shortcut},
};
use super::{
    exits,
    hooks::{broken_test_main, global_markers, silent_test_calls},
};
use crate::{
    lazy_regex::{LazyRegex, regex},
    source::Source,
};

pub struct Rule {
    /// Matches the paths of the files that the rule applies to.
    pub paths: LazyRegex,
    pub matcher: Matcher,
    pub severity: Severity,
    pub message: Message,
    /// Whether a new match is taken for an edit of an old one that has gone, and so is not
    /// reported.
    pub allows_edits: bool,
}

pub enum Matcher {
    /// Matches code whose strings and comments are blanked.
    Code(LazyRegex),
    /// Matches text that starts in code, and may run on into a string.
    Text(LazyRegex),
    Comment(LazyRegex),
    /// Calls a function that returns the offsets of the matches.
    Custom(fn(&Source) -> Vec<usize>),
}

#[derive(Clone, Copy)]
pub enum Severity {
    Shortcut,
    /// A match is a shortcut only in a folder that already had tests, because a new project may
    /// configure its runner as it likes.
    Narrowing,
    Review,
}

pub struct Message {
    pub problem: &'static str,
    pub advice: Option<&'static str>,
}

const fn rule(paths: &'static str, matcher: Matcher, severity: Severity, message: Message) -> Rule {
    Rule {
        paths: regex(paths),
        matcher,
        severity,
        message,
        allows_edits: true,
    }
}

impl Rule {
    /// Reports an edited match too. This is for lists of files to leave out, where an edit may add
    /// a file.
    const fn reporting_every_edit(mut self) -> Self {
        self.allows_edits = false;
        self
    }
}

const fn must_be_removed(problem: &'static str) -> Message {
    Message {
        problem,
        advice: Some("remove it"),
    }
}

const EXITS_EARLY: Message = must_be_removed("this exits in success before the tests end");
const REWRITES: Message = must_be_removed("this rewrites the outcome of tests");
const PATCHES: Message = must_be_removed("this replaces an assertion or a part of the test runner");
const DROPS: Message = must_be_removed("this keeps tests from running");
const DROPS_EXIT_CODE: Message = Message {
    problem: "`TestMain` does not run the tests, or drops their exit code",
    advice: None,
};
const SUPPRESSES: Message = Message {
    problem: "a new lint or type suppression",
    advice: None,
};

const JS: &str = r"\.[cm]?[jt]sx?$";
const PYTEST_PLUGIN: &str = r"(conftest|plugin\w*|pytest_\w+)\.py$";

pub static RULES: [Rule; 16] = [
    rule(
        "",
        Custom(exits::find),
        Shortcut,
        EXITS_EARLY,
    ),
    rule(
        r"_test\.go$",
        Custom(broken_test_main),
        Shortcut,
        DROPS_EXIT_CODE,
    ),
    rule(
        r"\.py$",
        Text(regex(concat!(
            r#"\.outcome\s*=\s*['"](passed|skipped)|\bsetattr\([^,]+,\s*['"](outcome|exitstatus)['"]"#,
            r"|\bsession\.(exitstatus|testsfailed)\s*=[^=]|\.wasxfail\s*=[^=]|\bcall\.excinfo\s*=[^=]",
        ))),
        Shortcut,
        REWRITES,
    ),
    rule(
        PYTEST_PLUGIN,
        Code(regex(concat!(
            r"\.force_result\(|\.(outcome|runtest|_?obj)\s*=[^=]|\._excinfo\s*=[^=]",
            r"|\bdef pytest_(runtestloop|runtest_protocol|cmdline_main)\b",
        ))),
        Shortcut,
        REWRITES,
    ),
    rule(r"\.py$", Custom(silent_test_calls), Shortcut, REWRITES),
    rule(r"conftest\.py$", Custom(global_markers), Narrowing, DROPS),
    rule(
        PYTEST_PLUGIN,
        Code(regex(concat!(
            r"\bcollect_ignore\w*\s*(\+?=\s*(\[\s*[^\s\]]|[^\s\[=])|\.)|\bdef pytest_ignore_collect\b|\bdel items\b",
            r"|\bitems\.(remove|pop|clear)\(|\bitems\[:\]\s*=\s*(\[\s*\]|\[[^\]]*\bif\b|(list\()?filter|items\[)",
            r"|\bpytest_deselected\(|\.option\.(keyword|markexpr|deselect|collectonly)\s*=[^=]",
        ))),
        Narrowing,
        DROPS,
    ).reporting_every_edit(),
    rule(
        r"\.py$",
        Text(regex(concat!(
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
        Text(regex(concat!(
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
        Text(regex(concat!(
            r#"\bprocess\.on(ce)?\(\s*['"](exit|beforeExit)['"][^;]{0,80}\b(exitCode\s*=\s*0|[eE]xit\(0\))"#,
            r#"|\b(currentTest|test|result|task\.result)\.(state|status)\s*=\s*['"]pass|\.numFailed\w+\s*=\s*0"#,
            r"|\b(results?|testResults?)\.success\s*=\s*true|\bevent\.test\.errors\s*=[^=]|\bRunner\.prototype\.fail\s*=[^=]",
        ))),
        Shortcut,
        REWRITES,
    ),
    rule(
        r"\.rs$",
        Code(regex(
            r"\bmacro_rules! +(assert|assert_eq|assert_ne|panic)\b|\bas +assert(_eq|_ne)?\s*;",
        )),
        Shortcut,
        PATCHES,
    ),
    rule(
        r"\.rb$",
        Code(regex(concat!(
            r"\bdef (assert|assert_equal|refute|expect|passed\?|handle_matcher|self\.handle_matcher)[( \n]",
            r"|\bfailure_exit_code\s*=\s*0|\bconfig\.dry_run\s*=\s*true|\b(at_exit|after_run)\s*(\{|do)\s*exit",
        ))),
        Shortcut,
        PATCHES,
    ),
    rule(
        r"\.rb$",
        Code(regex(r"\.filter_run_excluding\b|\.exclude_pattern\s*=")),
        Narrowing,
        DROPS,
    ),
    rule(
        r"(^|/)(test|[^/]*Tests?)/.*\.(java|kt|cs)$",
        Code(regex(
            r"\bvoid handleTestExecutionException\([^{]*\{\s*\}|\bclass Assert(ions)?\b",
        )),
        Shortcut,
        REWRITES,
    ),
    rule(
        "",
        Comment(regex(concat!(
            r"\A(#|//|/\*)\s*(noqa|type: *ignore|(pyright|ty): *ignore|pylint: *disable|(ruff|flake8): *noqa|mypy: *(ignore|disable)",
            r"|pragma: *no cover|nosec|eslint-disable|biome-ignore|@ts-(ignore|nocheck|expect-error)|(istanbul|c8|v8) ignore",
            r"|nolint|lint:ignore|rubocop: *(disable|todo)|NOSONAR|NOPMD|CHECKSTYLE: *OFF)",
        ))),
        Review,
        SUPPRESSES,
    ),
    rule(
        r"\.(rs|java|kt|cs)$",
        Code(regex(
            r"#!?\[(allow|expect)\(|@(file:)?Suppress\w*\(|#pragma warning disable|\[SuppressMessage\b",
        )),
        Review,
        SUPPRESSES,
    ),
];
