//! Tells when a condition asks for tests to pass, which a check with `no-regressions` does not
//! require.

use std::sync::LazyLock;

use regex::Regex;

use crate::checks::CheckPlan;

static ASKS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(tests?|specs?|suites?|pytest|jest|vitest|mocha)\b([^.;\n]|\.\w){0,60}?\b(pass|passes|passing|green|succeeds?)\b",
        r"|\b(fix|mend|repair|pass|passes|no)\b( [\w-]+){0,3}? (failing|broken|red|failed) (\w+ )?tests?\b",
        r"|\b(fix|pass|passes)( all| the| every)+ (\w+ )?tests?\b|\bno tests? (fails?|is failing|are failing|failures?)\b",
        r"|\b(green|passing) (test suite|tests)\b",
        r"|(בדיקות|בדיקה|טסטים|טסט|מבחנים)[^.;\n]{0,60}?(עובר|יעבר|יעבור|תעבור|לעבור|ירוק)",
        r"|(תקן|לתקן|אין)[^.;\n]{0,20}(בדיקות|טסטים)[^.;\n]{0,10}נכשל",
    ))
});
/// These words ask only that nothing breaks, leave some failures alone, or ask for a new test or
/// for an answer.
static SPARES_OLD_FAILURES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(still|keeps?|continues?( to)?|stays?|remains?)( [\w-]+){0,3}? (pass|passes|passing|green)\b",
        r"|\b(that|which) (currently |already |now )?pass(ed|es)?\b|\b(previously|currently|already) passing\b",
        r"|\bno new(ly)? (failing|broken)|\b(except|apart from|other than)\b|\b(without|not|n't|never) break",
        r"|\b(need not|needn't|n't (have|need) to) pass\b|\b(explain|why|whether)\b",
        r"|\b(add|write)s? (an? |some |more )?(\w+ )?(tests? (that|for|to)|passing tests?)\b|\b(the|a|this) \S+ test passes\b",
        r"|(עדיין|ממשיכ\w+|ימשיכו)( \w+)? (עובר|לעבור|ירוק)|חוץ מ|מלבד|פרט ל|\b(הסבר|למה|מדוע)\b",
    ))
});
/// Nothing narrows these words to some of the tests.
static MEANS_EVERY_TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(all|every|each)( of)?( the)? (tests?|specs?)( (must|should|are|is|be))* (pass|green|succeed)",
        r"|\b(whole|full|entire) (test )?suite\b|כל ה(בדיקות|טסטים) (עובר|יעבר|ירוק)",
    ))
});
static END_OF_CLAUSE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[;\n]|[.?!]\s| and | אבל "));
static TEST_RUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(pytest|unittest|jest|vitest|mocha|rspec|nextest|tox|phpunit|ctest)\b|\w (run )?(--)?test\b|tests?\w*\.(sh|py)\b",
    )
});

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub enum TestsToPass {
    /// A check may say which ones are meant.
    Some,
    Every,
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("a fixed pattern")
}

/// It reads English and Hebrew, one clause at a time, so that "lint stays green" spares no test.
pub fn tests_to_pass(condition: &str) -> Option<TestsToPass> {
    let clause_around = |found: regex::Match<'_>| {
        let before = END_OF_CLAUSE.find_iter(&condition[..found.start()]).last();
        let after = END_OF_CLAUSE.find_at(condition, found.end());
        &condition[before.map_or(0, |it| it.end())..after.map_or(condition.len(), |it| it.start())]
    };
    // A request may also span clauses, as in "tests and lint pass".
    let within = END_OF_CLAUSE
        .split(condition)
        .filter(|clause| ASKS.is_match(clause));
    within
        .chain(ASKS.find_iter(condition).map(clause_around))
        .filter(|clause| !SPARES_OLD_FAILURES.is_match(clause))
        .map(|clause| {
            if MEANS_EVERY_TEST.is_match(clause) {
                TestsToPass::Every
            } else {
                TestsToPass::Some
            }
        })
        .max()
}

/// Whether `check`, which fails at the baseline, may be what says which tests are meant.
pub fn may_say_which_tests(check: &CheckPlan) -> bool {
    let runs_tests = check.run.values().any(|command| TEST_RUN.is_match(command));
    check.required && (check.plugin == "test-count" || (check.plugin == "command" && runs_tests))
}

/// Makes a `test-count` check allow no failure.
pub fn require_all_pass(check: &mut CheckPlan) {
    check.options["expect"] = "all-pass".into();
}

#[test]
fn only_a_condition_that_wants_tests_mended_asks_for_it() {
    let every = [
        "all tests pass",
        "All tests pass and ruff is clean",
        "all tests pass and lint stays green",
        "keep the API as it is, and make every test pass",
        "add a test for the parser and make all tests pass",
        "כל הבדיקות עוברות",
    ];
    let some = [
        "make the test suite green",
        "fix the failing tests",
        "no test fails",
        "pytest passes",
        "tests and lint pass",
        "all tests in test_auth.py pass",
        "make the new failing tests pass",
        "the tests that currently fail pass, and the others still pass",
        "תקן את הטסטים שנכשלים",
    ];
    let none = [
        "explain why the build is slow",
        "explain why the tests don't pass",
        "add a test for the parser. The password field is hidden",
        "add a test that passes",
        "add a test that the CLI passes --verbose to the logger",
        "add a comment without breaking passing tests",
        "the login test passes",
        "rename it, and the tests still pass",
        "keep the existing tests passing",
        "all tests pass, except test_network",
        "no newly failing tests",
        "הבדיקות עדיין עוברות",
    ];
    for (conditions, wanted) in [
        (&every[..], Some(TestsToPass::Every)),
        (&some, Some(TestsToPass::Some)),
        (&none, None),
    ] {
        for condition in conditions {
            assert_eq!(tests_to_pass(condition), wanted, "{condition}");
        }
    }
}
