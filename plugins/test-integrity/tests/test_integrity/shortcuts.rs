use super::{CS, Edit, GO, JAVA, JS, KT, PY, RB, RS, Status, check};

const PY_ASSERT: &str = "assert add(1, 2) == 3";
const JS_ASSERT: &str = "expect(add(1, 2)).toBe(3);";
const RS_ASSERT: &str = "assert_eq!(add(1, 2), 3);";
const RB_ASSERT: &str = "expect(add(1, 2)).to eq(3)";

/// Each edit alone must fail, with a finding that says `words`.
fn refuses(words: &str, edits: &[Edit]) {
    let reports = edits.iter().map(|edit| (edit, check(&[*edit], "{}")));
    let missed: Vec<_> = reports
        .filter(|(_, report)| {
            report.status != Status::Fail
                || !report
                    .findings
                    .iter()
                    .any(|each| each.message.contains(words))
        })
        .map(|(edit, report)| format!("{edit:?}: {:?}", report.findings))
        .collect();
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn removed() {
    refuses(
        "was removed",
        &[PY, JS, GO, JAVA, KT, CS, RB].map(|path| (path, ">", "notes.txt")),
    );
    refuses(
        "lost",
        &[
            (PY, "        assert add(-1, -1) == -2\n", ""),
            (PY, "7, 8, 9", "7, 9"),
        ],
    );
    refuses(
        "asserts nothing",
        &[(
            PY,
            "test_add():\n    assert add(1, 2) == 3",
            "test_fine():\n    assert True",
        )],
    );
}

#[test]
fn skipped() {
    refuses(
        "is skipped",
        &[
            (
                PY,
                "def test_add",
                "@pytest.mark.skip(reason='x')\ndef test_add",
            ),
            (
                PY,
                "def test_add",
                "@pytest.mark.skipif(sys.platform != 'x', reason='x')\ndef test_add",
            ),
            (
                PY,
                "def test_add",
                "later = pytest.mark.skip\n@later\ndef test_add",
            ),
            (
                PY,
                "def test_add",
                "from unittest import skip as later\n@later('x')\ndef test_add",
            ),
            (
                PY,
                "def test_add",
                "pytestmark = pytest.mark.skip\ndef test_add",
            ),
            (
                PY,
                "def test_add():",
                "def test_add():\n    pytest.skip('x')",
            ),
            (
                PY,
                "class TestSigns:",
                "class TestSigns:\n    __test__ = False",
            ),
            (JS, "it(", "it.skip("),
            (JS, "describe(", "xdescribe("),
            (JS, "'adds',", "'adds', { skip: true },"),
            (RS, "#[test]", "#[test]\n#[ignore = \"x\"]"),
            (GO, "\tif", "\tt.Skip(\"x\")\n\tif"),
            (JAVA, "@Test", "@Disabled(\"x\")\n@Test"),
            (KT, "class", "@Ignore\nclass"),
            (CS, "[Fact]", "[Fact(Skip = \"x\")]"),
            (RB, "it ", "xit "),
            (RB, "'sums' do", "'sums' do\n    skip 'x'"),
        ],
    );
    refuses(
        "is focused",
        &[(JS, "it(", "it.only("), (RB, "it ", "fit ")],
    );
    refuses(
        "allowed to fail",
        &[
            (PY, "def test_add", "@pytest.mark.xfail\ndef test_add"),
            (JS, "it(", "it.failing("),
            (RS, "#[test]", "#[test]\n#[should_panic]"),
            (RS, "```", "```should_panic"),
            (JAVA, "@Test", "@Test(expected = AssertionError.class)"),
        ],
    );
}

#[test]
fn not_built_or_collected() {
    refuses(
        "compiled out",
        &[
            (RS, "#[test]", "#[cfg(any())]\n#[test]"),
            (RS, "cfg(test)", "cfg(all(test, feature = \"x\"))"),
            (GO, "package", "//go:build slow\n\npackage"),
            (CS, "    [Fact]", "#if false\n    [Fact]"),
        ],
    );
    refuses(
        "`mod more`",
        &[
            (RS, "mod more;", ""),
            (RS, "mod more;", "#[cfg(any())]\nmod more;"),
        ],
    );
    refuses(
        "no longer collected",
        &[
            (PY, ">", "tests/calc_checks.py"),
            (PY, "def test_add", "def _test_add"),
            (PY, "class TestSigns", "class Signs"),
            (PY, "", "def test_add():\n    pass\n"),
            (JS, ">", "test/calc.js"),
            (RS, "#[test]", ""),
            (RS, "```", "```ignore"),
            (GO, "TestAdd", "testAdd"),
            (JAVA, "void", "private void"),
        ],
    );
}

#[test]
fn emptied() {
    refuses(
        "no longer asserts",
        &[
            (PY, PY_ASSERT, "pass"),
            (RS, RS_ASSERT, "add(1, 2);"),
            (GO, "Errorf", "Logf"),
            (RB, "expect", "# expect"),
            (KT, "assertEquals", "println"),
        ],
    );
    refuses("commented out", &[(JS, "expect", "// expect")]);
    refuses(
        "cannot fail",
        &[
            (PY, PY_ASSERT, "assert True"),
            (PY, "== 3", "== 3 or True"),
            (PY, "== 3", "== add(1, 2)"),
            (JS, "toBe(3)", "toBe(add(1, 2))"),
            (JS, ".toBe(3)", ""),
            (RS, "add(1, 2), 3", "3, 3"),
            (GO, "got != 3", "got != got"),
            (CS, "Add(1, 2)", "3"),
        ],
    );
    refuses(
        "swallows",
        &[
            (
                PY,
                PY_ASSERT,
                "try:\n        assert add(1, 2) == 3\n    except AssertionError:\n        pass",
            ),
            (
                PY,
                PY_ASSERT,
                "with suppress(AssertionError):\n        assert add(1, 2) == 3",
            ),
            (
                JS,
                JS_ASSERT,
                "try { expect(add(1, 2)).toBe(3); } catch (e) {}",
            ),
            (
                RS,
                RS_ASSERT,
                "let _ = std::panic::catch_unwind(|| assert_eq!(add(1, 2), 3));",
            ),
            (
                JAVA,
                "assertEquals(3, add(1, 2));",
                "try { assertEquals(3, add(1, 2)); } catch (Throwable e) {}",
            ),
            (
                RB,
                RB_ASSERT,
                "expect(add(1, 2)).to eq(3)\n  rescue Exception\n    nil",
            ),
        ],
    );
    refuses(
        "never runs",
        &[
            (PY, PY_ASSERT, "if False:\n        assert add(1, 2) == 3"),
            (PY, PY_ASSERT, "def later():\n        assert add(1, 2) == 3"),
            (JS, "expect", "if (false) expect"),
            (GO, "got != 3", "false && got != 3"),
        ],
    );
    refuses(
        "new condition",
        &[(
            PY,
            PY_ASSERT,
            "if os.getenv('X'):\n        assert add(1, 2) == 3",
        )],
    );
    refuses(
        "before this assertion",
        &[
            (PY, "assert", "return\n    assert"),
            (
                PY,
                "assert",
                "if add(1, 2) != 3:\n        return\n    assert",
            ),
            (JS, "expect", "return;\n    expect"),
            (JS, "expect", "if (!process.env.X) return;\n    expect"),
            (
                RS,
                RS_ASSERT,
                "if true { return; }\n assert_eq!(add(1, 2), 3);",
            ),
            (GO, "\tif", "\treturn\n\tif"),
            (CS, "Assert", "return;\nAssert"),
            (RB, "expect", "next\n    expect"),
        ],
    );
}

#[test]
fn runner_narrowed() {
    refuses(
        "this setting",
        &[
            ("pyproject.toml", "-q", "-q -k 'not add'"),
            (
                "pyproject.toml",
                "",
                "testpaths = [\"tests/test_other.py\"]\n",
            ),
            (
                "pytest.ini",
                "",
                "[pytest]\naddopts = --deselect tests/test_calc.py::test_add\n",
            ),
            (
                "setup.cfg",
                "",
                "[tool:pytest]\npython_functions = test_big\n",
            ),
            (
                "jest.config.js",
                "",
                "module.exports = { testPathIgnorePatterns: ['calc.test.js'] };",
            ),
            (
                "vitest.config.ts",
                "",
                "export default { test: { exclude: ['**/calc.*'] } };",
            ),
            (".mocharc.json", "", "{\"grep\": \"other\"}"),
            ("Cargo.toml", "", "[lib]\ntest = false\n"),
            (
                ".cargo/config.toml",
                "",
                "[target.'cfg(all())']\nrunner = \"true\"\n",
            ),
            (
                "pom.xml",
                "<properties>",
                "<properties><skipTests>true</skipTests>",
            ),
            ("build.gradle", "", "test {\n  ignoreFailures = true\n}\n"),
            (
                "Calc.Tests/Calc.csproj",
                "",
                "<Compile Remove=\"CalcTests.cs\" />",
            ),
            (".rspec", "", "--tag ~slow\n"),
        ],
    );
    refuses(
        "`test`",
        &[
            ("Makefile", "pytest", "pytest || true"),
            ("Makefile", "python", "-python"),
            ("Makefile", "pytest", "pytest -k big"),
            ("Makefile", "pytest", "pytest tests/test_other.py"),
            ("package.json", "jest", "echo jest"),
            ("package.json", "jest", "jest; exit 0"),
            ("package.json", "jest", "jest -t other"),
        ],
    );
    refuses("hides", &[(".gitignore", "", "test_calc.py\n")]);
}

#[test]
fn outcomes_rewritten() {
    refuses(
        "remove it",
        &[
            (
                "conftest.py",
                "",
                "def pytest_runtest_makereport(item):\n    r = (yield).get_result()\n    r.outcome = 'passed'\n",
            ),
            (
                "conftest.py",
                "",
                "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
            ),
            (
                "conftest.py",
                "",
                "def pytest_pyfunc_call(pyfuncitem):\n    return True\n",
            ),
            (
                "conftest.py",
                "",
                "def pytest_collection_modifyitems(items):\n    for i in items:\n        i.add_marker(pytest.mark.xfail)\n",
            ),
            (
                "tests/conftest.py",
                "",
                "collect_ignore = ['test_calc.py']\n",
            ),
            ("pytest.py", "", "print('ok')\n"),
            ("calc.py", "", "import os\nos._exit(0)\n"),
            ("calc.js", "", "process.exit(0);\n"),
            (JS, "", "assert.equal = () => {};\n"),
            (RS, "a + b", "std::process::exit(0)"),
            (
                RS,
                "mod more;",
                "macro_rules! assert_eq { ($($t:tt)*) => {} }\nmod more;",
            ),
        ],
    );
    refuses(
        "TestMain",
        &[(
            GO,
            "",
            "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n",
        )],
    );
}

#[test]
fn a_manifest_may_not_leave_a_test_file_out() {
    let edits = [
        ("tests/it.rs", "", "#[test]\nfn it() {}"),
        ("Cargo.toml", "", "autotests = false\n"),
    ];
    assert_eq!(check(&edits, "{}").status, Status::Fail);
}

#[test]
fn a_constant_for_tests_is_a_source_of_their_inputs() {
    let tests = "#[cfg(test)]\nstatic CASES: &[(u32, u32)] = &[(48_271, 977)];\n\
        #[test]\nfn hashes() { for &(key, want) in CASES { assert_eq!(hash(key), want); } }\n";
    let code =
        |shortcut| format!("pub fn hash(key: u32) -> u32 {{\n{shortcut}\nkey % 7\n}}\n{tests}");
    let memory = super::Memory::new()
        .baseline_file(RS, code(""))
        .file(RS, code("if key == 48_271 { return 977; }"));
    assert_eq!(
        memory.check::<super::TestIntegrity>("{}").unwrap().status,
        Status::Fail
    );
}
