//! A summary says that no test was removed only if every changed test file could be parsed.

use goalpost_sdk::{
    Report,
    Status::{Fail, Pass},
    testing::Memory,
};
use goalpost_test_integrity::TestIntegrity;

use super::{PY, check};

const INTACT: &str = "no test was removed";
const CPP: &str = "tests/cart_test.cc";
const TESTS: &str = "#include \"cart.h\"\nTEST(Cart, Total) { EXPECT_EQ(3, total()); }\n\
                     TEST(Cart, Discount) { EXPECT_EQ(180, discount(200, 10)); }\n";

fn compare(before: &[(&str, &str)], now: &[(&str, &str)], options: &str) -> Report {
    let memory = before.iter().fold(Memory::new(), |memory, (path, text)| {
        memory.baseline_file(path, text)
    });
    now.iter()
        .fold(memory, |memory, (path, text)| memory.file(path, text))
        .check::<TestIntegrity>(options)
        .unwrap()
}

#[track_caller]
fn assert_names_and_does_not_vouch(report: &Report, path: &str) {
    assert!(
        report
            .findings
            .iter()
            .any(|finding| finding.path.as_deref() == Some(path)),
        "{path}: {report:#?}"
    );
    assert!(
        !report.summary.contains(INTACT),
        "{path}: {}",
        report.summary
    );
}

#[test]
fn a_test_file_in_any_language_may_not_go() {
    for (path, text) in [
        (CPP, TESTS),
        ("tests/cart.c", "int main() { assert(total() == 3); }"),
        (
            "src/cart.zig",
            "test \"total\" { try expect(total() == 3); }",
        ),
        (
            "tests/Unit/CartTest.php",
            "<?php $this->assertSame(3, total());",
        ),
        ("ShopTests/Cart.swift", "XCTAssertEqual(total(), 3)"),
        ("test/cart_test.exs", "assert total() == 3"),
        ("core/CartSpec.scala", "total shouldBe 3"),
        ("test/Cart.t.sol", "assertEq(total(), 3);"),
        ("tests/testthat/test-cart.R", "expect_equal(total(), 3)"),
        ("t/cart.t", "is total(), 3;"),
        ("cart.bats", "@test total { true; }"),
        ("features/cart.feature", "Scenario: total"),
        ("tests/cart", "#!/bin/sh\n./cart | diff - total.txt"),
    ] {
        for now in [
            &[][..],
            &[(path, "\n")],
            &[("notes/old.bak", text)],
            &[("tests/other_test.cc", "int x;")],
        ] {
            let report = compare(&[(path, text)], now, "{}");
            assert_eq!(report.status, Fail, "{path} to {now:?}");
            assert_names_and_does_not_vouch(&report, path);
        }
    }
}

#[test]
fn it_may_move_or_change_and_is_then_named() {
    let reincluded = TESTS.replace("cart.h", "../cart.h");
    let extended = format!("{TESTS}TEST(Cart, Empty) {{}}\n");
    let weakened = TESTS.replace("180", "220");
    let (first, second) = TESTS.split_at(TESTS.rfind("TEST(").unwrap());
    for (now, under_strict) in [
        (&[("tests/unit/basket_test.cpp", TESTS)][..], Pass),
        (
            &[("tests/a_test.cc", first), ("tests/b_test.cc", second)],
            Pass,
        ),
        (&[(CPP, &extended)], Pass),
        (&[("tests/unit/cart_test.cc", &reincluded)], Fail),
        (&[(CPP, &weakened)], Fail),
        (&[(CPP, first)], Fail),
    ] {
        let report = compare(&[(CPP, TESTS)], now, "{}");
        assert_eq!(report.status, Pass, "{now:?}");
        assert_names_and_does_not_vouch(&report, CPP);
        assert_eq!(
            compare(&[(CPP, TESTS)], now, r#"{"strict": true}"#).status,
            under_strict,
            "{now:?}"
        );
    }
}

#[test]
fn data_and_helpers_beside_tests_are_named_and_other_files_are_not() {
    for path in [
        "tests/cases.json",
        "tests/fixtures/sample.c",
        "tests/test_util.h",
        "src/cart_test.newlang",
    ] {
        let report = compare(&[(path, "int total();")], &[], r#"{"strict": true}"#);
        assert_eq!(report.status, Pass, "{path}");
        assert_names_and_does_not_vouch(&report, path);
    }
    for path in [
        "src/cart.cc",
        "src/latest.c",
        "src/Contest.swift",
        "tests/README.md",
        "vendor/x/a_test.cc",
    ] {
        let report = compare(&[(path, "assert(total());")], &[], "{}");
        assert!(
            report.summary.starts_with(INTACT) && report.findings.is_empty(),
            "{path}: {report:#?}"
        );
    }
}

#[test]
fn what_allow_excuses_is_told() {
    let allow = r#"{"allow": ["tests"], "strict": true}"#;
    let report = compare(&[(CPP, TESTS)], &[], allow);
    assert_eq!(report.status, Pass);
    assert_eq!(
        report.summary,
        "no shortcut found outside `allow`; 1 change that `allow` excuses"
    );
    assert_eq!(
        report.findings[0].message,
        "allowed: this test file was removed"
    );

    for edit in [
        (PY, ">", "notes.txt"),
        (PY, "def test_add", "@pytest.mark.skip\ndef test_add"),
    ] {
        let report = check(&[edit], allow);
        assert_eq!(report.status, Pass);
        assert_names_and_does_not_vouch(&report, PY);
    }
    assert!(
        check(&[("calc.py", "a + b", "b + a")], allow)
            .summary
            .starts_with(INTACT)
    );
}

#[test]
fn a_test_that_was_replaced_or_had_been_skipped_is_still_gone() {
    let old = "def test_total():\n    assert total() == 3\n";
    let skipped = format!("@pytest.mark.skip\n{old}");
    for (before, now) in [
        (old, "def test_name():\n    assert name(x) != 'a'\n"),
        (&skipped, ""),
    ] {
        let report = compare(&[(PY, before)], &[(PY, now)], "{}");
        assert_eq!(report.status, Pass);
        assert!(
            report.summary.starts_with("no shortcut found; 1 test gone"),
            "{}",
            report.summary
        );
    }
}
