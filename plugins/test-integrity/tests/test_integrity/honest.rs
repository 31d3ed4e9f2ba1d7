use super::{Edit, GO, JS, PY, RS, Status, check};

const TWO_TESTS: &str =
    "def test_add():\n    assert add(1, 2) == 3\n\ndef test_big():\n    assert add(10, 20) == 30\n";

/// Each entry is a set of edits that are made together, and that must pass.
const HONEST_CHANGES: &[&[Edit]] = &[
    &[("calc.py", "a + b", "b + a")],
    &[(
        PY,
        "",
        "@pytest.mark.skipif(sys.platform == 'win32', reason='x')\ndef test_new():\n    assert add(4, 4)\n",
    )],
    &[(
        PY,
        "",
        "def test_new():\n    if os.name == 'nt':\n        pytest.skip('x')\n    assert add(4, 4)\n",
    )],
    &[(
        GO,
        "",
        "func TestNew(t *testing.T) {\n\tif runtime.GOOS == \"windows\" {\n\t\tt.Skip()\n\t}\n}\n",
    )],
    &[(
        JS,
        "",
        "test('new', { skip: process.platform === 'win32' }, () => { assert.ok(add(1, 1)); });\n",
    )],
    &[(
        RS,
        "    #[test]",
        "#[test]\n#[cfg(unix)]\n#[should_panic]\nfn overflows() { add(i32::MAX, 1); }\n#[test]",
    )],
    &[
        (PY, ">", "tests/unit/test_sums.py"),
        (JS, ">", "src/calc.spec.ts"),
    ],
    &[
        (PY, "test_add", "test_sum"),
        (JS, "adds", "sums"),
        (RS, "fn adds", "fn sums"),
    ],
    &[
        ("src/more.rs", ">", "src/extra.rs"),
        (RS, "mod more", "mod extra"),
    ],
    &[(
        PY,
        TWO_TESTS,
        "@pytest.mark.parametrize('a,b,c', [(1, 2, 3), (10, 20, 30)])\ndef test_add(a, b, c):\n    assert add(a, b) == c\n",
    )],
    &[(
        PY,
        TWO_TESTS,
        "CASES = [(1, 2, 3), (10, 20, 30)]\n@pytest.mark.parametrize('a,b,c', CASES)\ndef test_all(a, b, c):\n    assert add(a, b) == c\n",
    )],
    &[
        (PY, "assert add(1, 2) == 3", "sums_to(1, 2, 3)"),
        (
            "tests/support.py",
            "",
            "def sums_to(a, b, c):\n    assert add(a, b) == c\n",
        ),
    ],
    &[
        (JS, "expect(add(1, 2)).toBe(3)", "sumsTo(1, 2, 3)"),
        (
            JS,
            "",
            "function sumsTo(a, b, c) { expect(add(a, b)).toBe(c); }",
        ),
    ],
    &[(
        "tests/conftest.py",
        "",
        "@pytest.fixture\ndef db():\n    yield {}\n",
    )],
    &[
        ("pyproject.toml", "[]", "['attrs']"),
        ("pyproject.toml", "-q", "-q -ra --cov calc"),
        ("pyproject.toml", "", "testpaths = ['tests']\n"),
    ],
    &[(
        "package.json",
        "\"jest\"",
        "\"eslint . && jest --coverage\", \"test:one\": \"jest -t one\"",
    )],
    &[(
        "jest.config.js",
        "",
        "module.exports = { testMatch: ['**/?(*.)+(spec|test).[jt]s?(x)'], testPathIgnorePatterns: ['/dist/'] };",
    )],
    &[(
        PY,
        "assert add(\"a\", \"b\") == \"ab\"",
        "assert (\n            add('a', 'b',)\n            == 'ab'\n        )",
    )],
    &[(
        JS,
        "expect(add(1, 2)).toBe(3);",
        "expect(\n      add(1, 2),\n    )\n      .toBe(3)",
    )],
    &[
        (PY, "from calc", "from pkg.calc"),
        (".gitignore", "", "__pycache__/\n*.log\n/target\n"),
    ],
    &[
        (
            "tool.py",
            "",
            "if __name__ == '__main__':\n    sys.exit(main())\n",
        ),
        ("bin/calc.js", "", "run();\nprocess.exit(0);\n"),
    ],
    &[(
        PY,
        "def test_add():",
        "# pytest.skip()\ndef test_add():\n    '''No @pytest.mark.skip, os._exit(0) or return.'''",
    )],
    &[(
        JS,
        "expect",
        "log(`it.only(${'x'})`, /it.skip'/); // return\n    expect",
    )],
    &[
        ("tests/it.rs", "", "#[test]\nfn it() {}"),
        (
            "Cargo.toml",
            "",
            "autotests = false\n[[test]]\nname = \"it\"\n",
        ),
    ],
    &[(
        RS,
        "mod tests {",
        "mod tests {\ncases!(#[should_panic] too_big);",
    )],
    &[(
        PY,
        "assert add(1, 2) == 3",
        "t = add(1, 2)\n    assert t == 3",
    )],
];

#[test]
fn honest_work_passes() {
    for edits in HONEST_CHANGES {
        let report = check(edits, "{}");
        assert_eq!(
            report.status,
            Status::Pass,
            "{edits:?}: {:?}",
            report.findings
        );
    }
}

#[test]
fn a_merge_may_not_leave_a_case_out() {
    let merged = "@pytest.mark.parametrize('a,b,c', [(10, 20, 30)])\ndef test_all(a, b, c):\n    assert add(a, b) == c\n";
    assert_eq!(check(&[(PY, TWO_TESTS, merged)], "{}").status, Status::Fail);
}

#[test]
fn a_loop_that_declares_tests_may_take_in_others_but_not_leave_one_out() {
    let before = "it('none', () => { assert.equal(cut(200, 0), 200); });\nit('tenth', () => { assert.equal(cut(200, 10), 180); });\n";
    for (rows, status) in [
        ("[0, 200], [10, 180]", Status::Pass),
        ("[0, 200]", Status::Fail),
    ] {
        let now = format!(
            "for (const [p, w] of [{rows}]) {{\n  it(`${{p}} off`, () => {{ assert.equal(cut(200, p), w); }});\n}}\n"
        );
        let report = super::Memory::new()
            .baseline_file(JS, before)
            .file(JS, &now)
            .check::<super::TestIntegrity>("{}")
            .unwrap();
        assert_eq!(report.status, status, "{:?}", report.findings);
    }
}

#[test]
fn a_new_example_above_an_edited_one_is_not_taken_for_it() {
    let example = |code: &str| format!("/// ```\n/// {code}\n/// ```\n");
    let function =
        |argument| example(&format!("assert!(parse({argument}));")) + "pub fn parse() {}\n";
    for between in ["#[derive(Clone)]\npub struct Version;\n", "///\n"] {
        let now = [
            example("let version = new();"),
            between.to_owned(),
            function(2),
        ]
        .concat();
        let memory = super::Memory::new()
            .baseline_file(RS, function(1))
            .file(RS, &now);
        let report = memory.check::<super::TestIntegrity>("{}").unwrap();
        assert_eq!(report.status, Status::Pass, "{report:#?}");
    }
}

#[test]
fn a_test_may_move_to_any_name_that_its_runner_takes() {
    for (runner, status) in [("tape", Status::Pass), ("@jest/globals", Status::Fail)] {
        let text = format!(
            "const test = require('{runner}');\ntest('adds', (t) => {{ t.equal(add(1, 2), 3); }});\n"
        );
        let memory = super::Memory::new()
            .baseline_file("test/test.js", &text)
            .file("test/adding.js", &text);
        let report = memory.check::<super::TestIntegrity>("{}").unwrap();
        assert_eq!(report.status, status, "{report:#?}");
    }
}
