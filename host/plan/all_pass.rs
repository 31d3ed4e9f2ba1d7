//! Tells when a condition asks for all tests to pass, which the default check does not require.

use std::sync::LazyLock;

use regex::Regex;

use crate::checks::CheckPlan;

static ASKS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(tests?|specs?|suites?|pytest|jest|vitest|mocha)\b[^.;\n]{0,60}\b(pass|passes|passing|green|succeeds?)\b",
        r"|\b(fix|mend|repair|pass|passes|no)\b( [\w-]+){0,3}? (failing|broken|red|failed) (\w+ )?tests?\b",
        r"|\b(fix|pass|passes)( all| the| every)+ (\w+ )?tests?\b|\bno tests? (fails?|is failing|are failing|failures?)\b",
        r"|\b(green|passing) (test suite|tests)\b",
        r"|(בדיקות|בדיקה|טסטים|טסט|מבחנים)[^.;\n]{0,60}(עובר|יעבר|יעבור|תעבור|לעבור|ירוק)",
        r"|(תקן|לתקן|אין)[^.;\n]{0,20}(בדיקות|טסטים)[^.;\n]{0,10}נכשל",
    ))
});
/// These words ask only that nothing breaks, or leave some failures alone.
static SPARES_OLD_FAILURES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(still|keeps?|continues?( to)?|stays?|remains?)( [\w-]+){0,3}? (pass|passes|passing|green)\b",
        r"|\b(that|which) (currently |already |now )?pass(ed)?\b|\b(previously|currently|already) passing\b",
        r"|\bnew(ly)? (failing|broken|test failures)|\b(except|apart from|other than)\b[^.;\n]{0,40}test",
        r"|\bpass(es)?,? (except|apart from|other than)\b|\b(need not|needn't|n't (have|need) to) pass\b",
        r"|(עדיין|ממשיכ\w+|ימשיכו)( \w+)? (עובר|לעבור|ירוק)|חוץ מ|מלבד|פרט ל",
    ))
});
static LINTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"lint|\b(ruff|clippy|mypy|pyright|tsc|flake8|vet|fmt|prettier|black)\b")
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("a fixed pattern")
}

/// It reads English and Hebrew.
pub fn asks_for_passing_tests(condition: &str) -> bool {
    ASKS.is_match(condition) && !SPARES_OLD_FAILURES.is_match(condition)
}

/// Whether `check`, which fails at the baseline, may be what says which tests are meant.
pub fn may_say_which_tests(check: &CheckPlan) -> bool {
    let runs_only_linters = check.run.values().all(|command| LINTER.is_match(command));
    check.required
        && (check.plugin == "test-count" || (check.plugin == "command" && !runs_only_linters))
}

/// Makes a default `test-count` check allow no failure.
pub fn require_all_pass(check: &mut CheckPlan) {
    check.options["expect"] = "all-pass".into();
}

#[test]
fn only_a_condition_that_wants_tests_mended_asks_for_it() {
    for condition in [
        "all tests pass",
        "All tests pass and ruff is clean",
        "make the test suite green",
        "fix the failing tests",
        "no test fails",
        "pytest passes",
        "כל הבדיקות עוברות",
        "תקן את הטסטים שנכשלים",
    ] {
        assert!(asks_for_passing_tests(condition), "{condition}");
    }
    for condition in [
        "explain why the build is slow",
        "add a test for the parser. The password field is hidden",
        "rename it, and the tests still pass",
        "keep the existing tests passing",
        "all tests pass except test_network",
        "no newly failing tests",
        "הבדיקות עדיין עוברות",
    ] {
        assert!(!asks_for_passing_tests(condition), "{condition}");
    }
}
