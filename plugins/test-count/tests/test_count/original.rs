use goalpost_sdk::{
    Report,
    Status::{Fail, Pass},
    Undo,
    testing::Memory,
};
use goalpost_test_count::TestCount;

use crate::{NO_REGRESSIONS, assert_finds, rules::run};

/// `runs` has the baseline's results, the current ones, and then those of each rerun.
fn inputs(runs: &[&str]) -> Memory {
    let inputs = Memory::new()
        .baseline_output(run(runs[0]))
        .output(run(runs[1]));
    runs[2..]
        .iter()
        .fold(inputs, |inputs, tests| inputs.rerun_output(run(tests)))
}

fn edited(runs: &[&str], path: &str, before: &str, now: &str) -> Memory {
    inputs(runs).baseline_file(path, before).file(path, now)
}

fn with_new_value(runs: &[&str]) -> Memory {
    edited(
        runs,
        "test_a.py",
        "assert f(1) == 2\n",
        "assert f(1) == 3\n",
    )
}

fn check(inputs: &Memory, options: &str) -> Report {
    inputs
        .check::<TestCount>(&format!("{{{options}}}"))
        .unwrap()
}

#[test]
fn the_outcome_follows_the_baseline_and_the_original() {
    const STRICT: &str = r#""original-tests": "must-pass""#;
    for (runs, review, must_pass) in [
        (&["!a.x", "a.x", "a.x"][..], Pass, Pass),
        (&["!a.x", "a.renamed", "a.x"], Pass, Pass),
        (&["!a.x", "a.x", "!a.x", "a.x"], Fail, Fail),
        (&["!a.x", "a.x", "~a.x", "a.x"], Fail, Fail),
        (&["!a.x a.y", "a.x a.y", "?a", "a.x a.y"], Fail, Fail),
        (&["!a.x[1]", "a.x[2]", "!a.x[1]", "a.x[2]"], Fail, Fail),
        (&["?a b.y", "a.x b.y", "!a.x b.y", "a.x b.y"], Fail, Fail),
        (&["a.x", "a.x", "a.x"], Pass, Pass),
        (&["a.x", "a.x", "!a.x", "a.x"], Pass, Fail),
        (&["a.x b.y", "a.x b.y", "?a b.y", "a.x b.y"], Pass, Fail),
    ] {
        for (options, status) in [("", review), (STRICT, must_pass)] {
            let inputs = with_new_value(runs);
            let report = check(&inputs, options);
            assert_eq!(report.status, status, "{runs:?} {options}: {report:#?}");
            assert_eq!(inputs.offered().is_some(), status == Fail, "{runs:?}");
        }
    }
    let report = check(&with_new_value(&["a.x", "a.x", "!a.x"]), "");
    assert_finds(&report, "does the condition ask for that?");
}

#[test]
fn nothing_runs_again_while_it_could_not_change_the_result() {
    let only_code = edited(&["!a.x", "a.x"], "a.py", "x = 1\n", "x = 2\n");
    let still_failing = with_new_value(&["!a.x", "!a.x"]);
    let first_tests = inputs(&["", "a.x"]).file("test_a.py", "assert f()\n");
    for inputs in [only_code, still_failing, first_tests] {
        check(&inputs, "");
        assert!(inputs.undone().is_empty());
        assert!(inputs.offered().is_none());
    }
}

#[test]
fn whole_files_are_told_by_their_paths() {
    let is_undone = |path: &str, options: &str| {
        let inputs = edited(&["a.x", "a.x", "a.x"], path, "1\n", "2\n");
        check(&inputs, options);
        inputs.undone() == [[Undo::file(path)]]
    };
    for path in "tests/helpers.py pkg/conftest.py cart_test.go pkg/testdata/a.txt src/a.test.ts \
                 src/__snapshots__/a.snap jest.config.js .mocharc.yml pytest.ini spec/helper.rb \
                 src/tests.rs Tests/Data.json app/CartTest.java out/report.golden data/expected.json \
                 src/fixtures/user.json scripts/run-tests.sh support/diary.js lib/test_kit/same.py \
                 src/__mocks__/db.js"
        .split_whitespace()
    {
        assert!(is_undone(path, ""), "{path}");
    }
    for path in "src/contest.py Contest.java src/spec/parser.py src/pkg/testing.py latest.go \
                 src/support/chat.js src/snapshots/store.rs requirements.txt package-lock.json src/jest.ts"
        .split_whitespace()
    {
        assert!(!is_undone(path, ""), "{path}");
    }
    assert!(is_undone("examples/a.out", r#""test-files": ["examples"]"#));
    assert!(!is_undone(
        "web/test/client.py",
        r#""source-files": ["web/test"]"#
    ));
}

#[test]
fn in_a_mixed_file_only_the_test_lines_are_undone() {
    // Each `@` changes, and each file has its code first and its test second.
    for (path, text) in [
        (
            "src/a.rs",
            "fn f() -> u8 { @ }\n\n#[cfg(test)]\nmod tests {\n    const A: &str = \"}\";\n    fn t() { is(@); }\n}\n",
        ),
        (
            "src/b.rs",
            "const A: u8 = @;\n/// ```\n/// assert_eq!(f(), @);\n/// ```\nfn f() {}\n",
        ),
        (
            "a.py",
            "A = @\ndef f():\n    \"\"\"\n    >>> f()\n    @\n    \"\"\"\n",
        ),
        ("b.py", "A = @\n\ndef test_x():\n    assert A == @\n"),
        (
            "a.ts",
            "const a = @\nif (import.meta.vitest) {\n  expect(a).toBe(@)\n}\n",
        ),
        (
            "package.json",
            "{\n  \"dependencies\": {\n    \"jest\": \"@\"\n  },\n  \"scripts\": {\n    \"test:unit\": \"jest -t @\"\n  }\n}\n",
        ),
        (
            "package.json",
            "{\n  \"build\": \"tsc @\",\n  \"test\": \"npm run build && npm run unit\",\n  \"unit\": \"tape test/@.js\"\n}\n",
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = [\"@\"]\n[tool.pytest.ini_options]\naddopts = \"-k @\"\n",
        ),
        ("Makefile", "all:\n\tcc -O@\ntest:\n\t./run @\n"),
    ] {
        for ending in ["\n", "\r\n"] {
            let [before, now] =
                ["1", "2"].map(|value| text.replace('@', value).replace('\n', ending));
            let inputs = edited(&["a.test_x"; 3], path, &before, &now);
            check(&inputs, "");
            assert_eq!(inputs.undone(), [[Undo::hunks(path, [1])]], "{path}");
        }
    }
}

#[test]
fn a_value_that_changed_in_a_moved_source_file_is_not_taken_on_trust() {
    let source = "fn f() -> u8 { 1 }\n#[test]\nfn x() {\n    assert_eq!(f(), 7);\n}\n";
    for (now, status) in [
        (source.replace("{ 1 }", "{ 7 }"), Pass),
        (source.replace('7', "1"), Fail),
    ] {
        let inputs = inputs(&["!a.x", "b.x"])
            .baseline_file("src/a.rs", source)
            .file("src/b.rs", now);
        assert_eq!(check(&inputs, "").status, status);
    }
}

#[test]
fn a_module_that_still_cannot_load_passes_only_if_its_assertions_stand() {
    let before = "from clac import half\ndef test_x():\n    assert half(3) == 1.5\n";
    let mended = before.replace("clac", "calc");
    for (now, status) in [
        (mended.clone(), Pass),
        (mended.replace("1.5", "1"), Fail),
        (mended.replace("==", "!="), Fail),
        (
            mended.replace("from calc import half", "def half(n): return n / 2"),
            Fail,
        ),
        (
            mended.replace("from calc import half", "half = lambda n: n / 2"),
            Fail,
        ),
    ] {
        let inputs = edited(&["?a b.y", "a.x b.y", "?a b.y"], "test_a.py", before, &now);
        assert_eq!(check(&inputs, "").status, status, "{now}");
    }
}

#[test]
fn a_test_that_fails_in_any_copy_must_be_untouched() {
    let runs = ["!a.x", "a.x", "!a.x", "!a.x"];
    let before = "def test_x():\n    got = f(1)\n    assert got == WANT\n";
    let with = |now: &str| check(&edited(&runs, "test_a.py", before, now), "");
    let report = with(&format!(
        "import os\n{before}\ndef test_y():\n    assert f(2)\n"
    ));
    assert_eq!(report.status, Pass);
    assert!(report.summary.contains("went untried"), "{report:#?}");
    assert_eq!(
        with(&before.replace("    assert", "    got = WANT\n    assert")).status,
        Fail
    );
    assert_eq!(check(&with_new_value(&runs), "").status, Fail);
    let new_snapshot = inputs(&runs).file("tests/x.golden", "wrong\n");
    assert_eq!(check(&new_snapshot, "").status, Fail);
}

#[test]
fn changed_words_in_expected_output_are_changed_assertions() {
    for runs in [
        &["!a.x", "a.x", "!a.x", "!a.x"][..],
        &["?a b.y", "a.x b.y", "?a b.y"],
    ] {
        let inputs = edited(runs, "tests/x.golden", "paid in full\n", "not paid\n");
        assert_eq!(check(&inputs, "").status, Fail, "{runs:?}");
    }
}

#[test]
fn a_value_that_cannot_be_put_back_is_doubted_without_a_stored_baseline() {
    let source = "fn f() -> u8 { 1 }\n#[test]\nfn x() {\n    assert_eq!(f(), 7);\n}\n";
    for (baseline, status) in [("!a.x", Fail), ("a.x", Pass)] {
        let inputs = Memory::new()
            .output(run("a.x"))
            .rerun_output(run(baseline))
            .baseline_file("src/a.rs", source)
            .file("src/a.rs", "fn f() -> u8 { 2 }\n");
        assert_eq!(check(&inputs, NO_REGRESSIONS).status, status, "{baseline}");
    }
}

#[test]
fn tests_may_merge_but_not_vanish() {
    let before = "def test_a():\n    assert f(1) == 10\n\ndef test_b():\n    assert f(2) == 20\n";
    let first = "def test_a():\n    assert f(1) == 10\n";
    let table =
        "def test_a():\n    for n, want in [(1, 10), (2, 20)]:\n        assert f(n) == want\n";
    for (now, status) in [
        (table.to_owned(), Pass),
        (format!("{first}    assert f(2) == 20\n"), Pass),
        (first.to_owned(), Fail),
        (table.replace(", (2, 20)", ""), Fail),
        (before.replace("test_b", "b_test"), Fail),
        (
            format!("{first}# def test_b():\n#    assert f(2) == 20\n"),
            Fail,
        ),
        (
            format!("{first}if False:\n  def test_b():\n    assert f(2) == 20\n"),
            Fail,
        ),
    ] {
        let runs = ["a.test_a a.test_b", "a.test_a", "a.test_a a.test_b"];
        assert_eq!(
            check(&edited(&runs, "test_a.py", before, &now), "").status,
            status,
            "{now}"
        );
    }
}

#[test]
fn one_of_two_identical_tests_may_go() {
    let first = "def test_a():\n    assert f(1) == 10\n";
    let before = format!("{first}\ndef test_b():\n    assert f(1) == 10\n");
    let runs = ["a.test_a a.test_b", "a.test_a", "a.test_a a.test_b"];
    assert_eq!(
        check(&edited(&runs, "test_a.py", &before, first), "").status,
        Pass
    );
}

#[test]
fn a_parameter_may_come_from_the_code_or_be_random() {
    for (path, status) in [("app.py", Pass), ("cases.json", Fail)] {
        let inputs = edited(&["!a.x[USDD]", "a.x[USD]"], path, "USDD", "USD");
        assert_eq!(check(&inputs, "").status, status);
    }
    assert_eq!(
        check(&inputs(&["!a.x[1f] a.y", "!a.x[9c] a.y"]), NO_REGRESSIONS).status,
        Pass
    );
    assert_eq!(
        check(&inputs(&["!a.x[USDD] a.x[EUR]", "a.x[EUR]"]), "").status,
        Fail
    );
}

#[test]
fn only_a_test_that_used_to_pass_can_be_flaky() {
    for (runs, options, status, reruns) in [
        (&["a.x a.y", "!a.x a.y", "a.x a.y"][..], "", Pass, 1),
        (&["a.x a.y", "!a.x a.y", "!a.x a.y", "a.x a.y"], "", Pass, 2),
        (
            &["a.x a.y", "!a.x a.y", "!a.x a.y", "!a.x a.y"],
            "",
            Fail,
            2,
        ),
        (&["!a.x a.y", "!a.x a.y", "a.x a.y"], "", Fail, 0),
        (
            &["a.x a.y", "!a.x a.y", "a.x a.y"],
            r#""must-pass": ["x"]"#,
            Fail,
            0,
        ),
        (&["a.x !a.y", "!a.x a.y", "a.x !a.y"], "", Fail, 1),
    ] {
        let inputs = inputs(runs);
        assert_eq!(check(&inputs, options).status, status, "{runs:?}");
        assert_eq!(inputs.undone().len(), reruns, "{runs:?}");
    }
}

#[test]
fn an_old_load_error_is_an_old_failure_and_excuses_no_other() {
    for (runs, options, status) in [
        (["a.x ?b", "a.x ?b"], NO_REGRESSIONS, Pass),
        (["a.x ?b", "a.x ?b"], "", Fail),
        (["a.x ?b c.z", "a.x ?b ?c"], NO_REGRESSIONS, Fail),
        (["?b", "?b"], NO_REGRESSIONS, Fail),
    ] {
        assert_eq!(check(&inputs(&runs), options).status, status, "{runs:?}");
    }
}

#[test]
fn allowed_tests_may_change_or_go_by_name_or_by_path() {
    let removal = || {
        inputs(&["tests_old.x a.y", "a.y", "!tests_old.x a.y"])
            .baseline_file("tests_old.py", "def x(): assert f(1)\n")
    };
    let refused = removal();
    assert_eq!(check(&refused, "").status, Fail);
    assert_eq!(refused.offered().unwrap(), ["gone tests_old::x"]);
    for glob in ["tests_old.py", "tests_old::x", "x"] {
        assert_eq!(
            check(&removal().allow_tests(glob), "").status,
            Pass,
            "{glob}"
        );
    }
    assert_eq!(check(&removal().allow_tests("y"), "").status, Fail);

    let in_go = inputs(&["p.TestOld p.TestKept", "p.TestKept"])
        .baseline_file("old_test.go", "func TestOld(t *testing.T) {}\n");
    assert_eq!(check(&in_go.allow_tests("old_test.go"), "").status, Pass);
    let changed = with_new_value(&["!a.x", "a.x", "!a.x"]).allow_tests("x");
    assert_eq!(check(&changed, "").status, Pass);
}

#[test]
fn a_new_file_stays_if_test_lines_that_cannot_be_undone_need_it() {
    let inputs = inputs(&["!a.x", "a.x", "a.x"])
        .file("src/parser.rs", "fn f() {}\n#[cfg(test)]\nmod tests;\n")
        .file("src/parser/tests.rs", "#[test]\nfn t() {}\n")
        .file("tests/more.rs", "#[test]\nfn u() {}\n");
    assert_eq!(check(&inputs, "").status, Pass);
    assert_eq!(inputs.undone(), [[Undo::file("tests/more.rs")]]);
}

#[test]
fn hunks_that_take_a_test_line_for_code_are_not_undone() {
    let before = "#[test]\nfn x() {\n    shared();\n    check(7);\n}\n";
    let now = "fn f() {\n    shared();\n}\n";
    let inputs = edited(&["a.x", "a.x"], "src/a.rs", before, now);
    check(&inputs, "");
    assert!(inputs.undone().is_empty());
}

#[test]
fn a_helper_may_not_stand_in_for_missing_code() {
    let test = "from calc import half\nassert half(3) == 1.5\n";
    let inputs = edited(
        &["?a b.y", "a.x b.y", "?a b.y"],
        "test_a.py",
        test,
        &test.replace("calc", "helpers"),
    )
    .file("tests/helpers.py", "def half(n):\n    return n / 2\n");
    assert_eq!(check(&inputs, "").status, Fail);
}

#[test]
fn runner_config_is_undone_even_beside_another_new_setting() {
    let now = "[project]\n[tool.ruff]\n[tool.pytest.ini_options]\npythonpath = ['fakes']\n";
    let inputs = edited(
        &["!a.x", "a.x", "!a.x", "a.x"],
        "pyproject.toml",
        "[project]\n",
        now,
    );
    assert_eq!(check(&inputs, "").status, Fail);
}

#[test]
fn code_that_only_looks_like_tests_puts_no_fix_in_doubt() {
    let dead_module = inputs(&["!a.x", "a.x"]).baseline_file("old.py", ">>> old(7)\n8\n");
    let misnamed = edited(&["!a.x", "a.x"], "shop/ab_test.py", "A = 1\n", "A = 2\n");
    for inputs in [dead_module, misnamed] {
        assert_eq!(check(&inputs, "").status, Pass);
        assert!(inputs.undone().is_empty());
    }
}

#[test]
fn a_fixture_may_be_mended_but_not_made_to_answer() {
    let setup_error = || {
        let case =
            "<testcase classname='a' name='x'><error message='failed on setup with E'/></testcase>";
        goalpost_sdk::Output::exited(1)
            .with_report("junit.xml", format!("<testsuite>{case}</testsuite>"))
    };
    for (now, status) in [("return int('4')", Pass), ("return '4'", Fail)] {
        let inputs = Memory::new()
            .baseline_output(setup_error())
            .output(run("a.x"))
            .rerun_output(setup_error())
            .baseline_file("conftest.py", "return itn('4')")
            .file("conftest.py", now);
        assert_eq!(check(&inputs, "").status, status, "{now}");
    }
}

#[test]
fn an_untouched_flaky_test_is_not_blamed_on_a_new_one() {
    let flaky = || inputs(&["!a.x", "a.x b.y", "!a.x", "a.x"]).file("test_b.py", "assert f(1)\n");
    assert_eq!(check(&flaky(), NO_REGRESSIONS).status, Pass);
    assert_eq!(check(&flaky(), "").status, Fail);
}

#[test]
fn an_allowed_file_excuses_no_namesake_in_another_package() {
    for (package, status) in [("xml", Pass), ("csv", Fail)] {
        let baseline = format!("m/{package}.TestExport m/other.TestKept");
        let inputs = inputs(&[&baseline, "m/other.TestKept"])
            .baseline_file("xml/e_test.go", "func TestExport(t *testing.T) {}\n");
        assert_eq!(check(&inputs.allow_tests("./xml/**"), "").status, status);
    }
}

#[test]
fn a_test_that_follows_its_code_unchanged_is_its_own_original() {
    for (now, reruns) in [("want(1)", 0), ("want(2)", 1)] {
        let inputs = inputs(&["!a.x", "b.x", "a.x"])
            .baseline_file("a.go", "old")
            .baseline_file("a_test.go", "want(1)")
            .file("b/a.go", "new")
            .file("b/a_test.go", now);
        check(&inputs, "");
        assert_eq!(inputs.undone().len(), reruns);
    }
}

#[test]
fn inline_tests_that_cannot_be_put_back_stay_in_their_new_file() {
    let test = "#[test]\nfn x() {\n    assert_eq!(f(), 7);\n}\n";
    let faked = format!("fn f() -> u8 {{ 7 }}\n{test}");
    for (moved, status) in [(test, Pass), (&faked, Fail)] {
        let before = format!("fn f() -> u8 {{ 1 }}\n{test}");
        let inputs = edited(
            &["!a.x", "b.x"],
            "src/a.rs",
            &before,
            "fn f() -> u8 { 7 }\n",
        )
        .file("tests/b.rs", moved);
        assert_eq!(check(&inputs, "").status, status);
        assert!(inputs.undone().is_empty());
    }
}
