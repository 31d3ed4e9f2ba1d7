//! What tests look like in each language. Patterns see code with comments and strings blanked.

use crate::{
    rx::{Rx, never, rx},
    source::lexer::Syntax,
};

pub struct Language {
    pub extensions: &'static [&'static str],
    pub syntax: Syntax,
    /// The paths that the usual runners collect.
    pub collected: Rx,
    /// Whether tests may stand in any source file.
    pub inline_tests: bool,
    /// A function, up to its name.
    pub function: Rx,
    /// A class or module, up to its name.
    pub group: Rx,
    /// Makes a function a test, when its attributes and signature match.
    pub test: Rx,
    /// The start of a call that declares a test.
    pub test_call: Rx,
    /// The start of a call that declares a group of tests.
    pub group_call: Rx,
    /// The start of an assertion.
    pub assertion: Rx,
    /// What fails a test outright, so that the condition around it is the assertion.
    pub failure: Rx,
    /// The head of a handler that catches a failed assertion.
    pub catches: Rx,
    pub skip: Rx,
    /// Skips that take a condition.
    pub skip_if: Rx,
    pub focus: Rx,
    pub expect_failure: Rx,
    /// Says that the code under test must throw: right for a new test, and a way out for an old one.
    pub expect_throw: Rx,
    pub compile_if: Rx,
    /// Ends the process at once.
    pub exit: Rx,
    /// Ends the process unless a runner catches it, which it does inside a function.
    pub soft_exit: Rx,
}

pub fn of(path: &str) -> Option<&'static Language> {
    let (_, extension) = path.rsplit_once('.')?;
    LANGUAGES
        .iter()
        .find(|language| language.extensions.contains(&extension))
}

static TEST_FOLDER: Rx =
    rx(r"(?i)(^|/)(\w+[._-])?(tests?|specs?|__tests__|e2e|testing)/|(^|/)conftest\.py$");
static SET_ASIDE: Rx = rx(
    r"(^|/)(\.[^/]+|node_modules|site-packages|venv|vendor|third_party|build|dist|target|testdata|__pycache__)/",
);

/// How surely a runner picks up the tests in a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    None,
    /// It is among the tests, under a name that takes config or an import to be run.
    Nearby,
    Collected,
}

pub fn reach(path: &str) -> Reach {
    match of(path) {
        Some(_) if is_set_aside(path) => Reach::None,
        Some(language) if language.collected.is_match(path) => Reach::Collected,
        Some(_) if is_in_test_folder(path) => Reach::Nearby,
        _ => Reach::None,
    }
}

pub fn is_in_test_folder(path: &str) -> bool {
    TEST_FOLDER.is_match(path)
}

/// Whether `path` is in a folder of output, data or other people's code.
pub fn is_set_aside(path: &str) -> bool {
    // Under `src`, `build` and `target` are names of modules.
    SET_ASIDE.is_match(path.split_once("src/").map_or(path, |(before, _)| before))
}

static LANGUAGES: [Language; 7] = [
    Language {
        extensions: &["py"],
        syntax: Syntax::Python,
        collected: rx(r"(^|/)(test_[^/]*|tests?|[^/]*_test)\.py$"),
        inline_tests: false,
        function: rx(r"\bdef \w+"),
        group: rx(r"\bclass \w+"),
        test: rx(r"\bdef test"),
        test_call: never(),
        group_call: never(),
        assertion: rx(
            r"\bassert\b|\bself\.(assert|fail[UI])\w+|\.assert_\w+|\b(pytest\.)?(raises|warns|deprecated_call)\(",
        ),
        failure: rx(r"\b(self|pytest)\.fail\(|\braise\b|\bassert (False|0) *(,|$)"),
        catches: rx(
            r"\Aexcept\s*:|\Aexcept\b[^:]*\b(AssertionError|Exception|BaseException|failureException)\b",
        ),
        skip: rx(concat!(
            r"\b(mark|pytest|unittest)\.skip\b|@skip\b|\.skipTest\(|\bSkipTest\b|\bskip\(\s*(\x22|reason)",
            r"|\b__test__\s*=\s*(False|0|None)|\b__unittest_skip__|@(\w+\.)*nottest\b|\bgetattr\(\s*pytest\b",
            r"|\bimport\b.*\bskip as\b",
        )),
        skip_if: rx(
            r"\b(skipif|skipIf|skipUnless|importorskip)\b|@(\w+\.)*(skip_|requires?_|needs_)\w+",
        ),
        focus: rx(r"\bmark\.(only|focus)\b"),
        expect_failure: rx(r"\b(xfail|expectedFailure)\b"),
        expect_throw: never(),
        compile_if: never(),
        exit: rx(r"\b(_exit|pytest\.exit)\("),
        soft_exit: rx(r"\bsys\.exit\(|(^|[ \t])(exit|quit)\(|\braise SystemExit\b\(?"),
    },
    Language {
        extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
        syntax: Syntax::JavaScript,
        collected: rx(r"[._-](test|spec|cy)\.\w+$|(^|/)(__tests__/.*|test(-[^/]*)?\.\w+)$"),
        inline_tests: false,
        function: rx(
            r"\bfunction\*? +\w+|\b(const|let|var) +\w+ *= *(async *)?(function\b|(\([^()]*\)|\w+) *(:[^=\n]+)?=>)",
        ),
        group: never(),
        test: never(),
        test_call: rx(r"\b((\w?t|tap|Deno)\.)?([xf]?it|x?test|specify)\b(\.\w+)*"),
        group_call: rx(r"\b(test\.)?([xf]?describe|x?context|suite)\b(\.\w+)*"),
        assertion: rx(concat!(
            r"\b(t\.)?assert(\.\w+)*\s*\(|\bexpect(TypeOf|Type|\.soft|\.poll)?\s*[(<]|\.should\b|\.expect\(",
            r"|\b(\w?t\d?|tap)\.(ok|notOk|not|is|true|false|truthy|falsy|has\w*|type|like|regex|error|ifError|rejects",
            r"|resolves|\w*([eE]quals?|[sS]ame|[tT]hrows?|[mM]atch|[sS]napshot)\w*|strictNot\w*)\(",
            r"|\b(strictEqual|deepStrictEqual|deepEqual|equal|ok|throws|rejects)\(",
        )),
        failure: rx(r"\bthrow\b|\b(\w+\.)?fail\(|\b(done|reject)\(\s*\w"),
        catches: rx(r"\A[).\s]*catch\b"),
        skip: rx(concat!(
            r"\b(it|test|describe|suite|context|specify|this|\w?t|ctx|concurrent)\s*\.(skip|todo|fixme)\b",
            r"|\b(xit|xtest|xdescribe|xcontext)\b|\b(skip|todo)\s*:\s*(true|1|\x22)|^\s*(pending|skip)\(",
            r"|\b(it|test|describe)\[\s*\x22",
        )),
        skip_if: rx(
            r"\.(skipIf|runIf)\b|\x22\s*,\s*\{[^{}]*\bskip\s*(:\s*[!(a-eg-su-zA-Z]|:\s*typeof|[,}])",
        ),
        focus: rx(
            r"\b(it|test|describe|suite|context|specify|concurrent)\s*\.only\b|(^|[\s;{])f(it|describe)\(\s*\x22|\x22\s*,\s*\{\s*only\s*:\s*true",
        ),
        expect_failure: rx(
            r"\b(it|test|concurrent)\.(failing|fails|fail)\b|\b(fails|expectFailure)\s*:\s*true",
        ),
        expect_throw: never(),
        compile_if: never(),
        exit: rx(r"\b(process\.(exit|reallyExit)|Deno\.exit)\("),
        soft_exit: never(),
    },
    Language {
        extensions: &["rs"],
        syntax: Syntax::Rust,
        collected: rx(r"(^|/)tests/|(^|[/_])tests?\.rs$"),
        inline_tests: true,
        function: rx(r"\b(fn|macro_rules!) +\w+"),
        group: rx(r"\bmod +\w+"),
        test: rx(r"#\[\s*(\w+::)*(test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b"),
        test_call: never(),
        group_call: never(),
        assertion: rx(r"\b(\w+_)?assert\w*!|\.(assert|unwrap_err|expect_err)\(|\bensure!"),
        failure: rx(r"\b(panic|unreachable|bail)!|\breturn Err\b|\bassert!\(false\b"),
        catches: never(),
        skip: rx(r"#\[\s*ignore\b"),
        skip_if: rx(r"#\[\s*cfg_attr\([^\]]*\bignore\b"),
        focus: never(),
        expect_failure: never(),
        expect_throw: rx(r"#\[[^\[\]]*\bshould_panic\b"),
        compile_if: rx(r"#!?\[\s*cfg\("),
        exit: rx(r"\b(process::|libc::_?)?exit\("),
        soft_exit: never(),
    },
    Language {
        extensions: &["go"],
        syntax: Syntax::Go,
        collected: rx(r"\A([^_/][^/]*/)*[^_./][^/]*_test\.go$"),
        inline_tests: false,
        function: rx(r"^func +(\([^()]*\) *)?\w+"),
        group: never(),
        test: rx(r"\bfunc +(\([^()]*\) *)?(Test|Fuzz|Example)([^a-z]|$)"),
        test_call: rx(r"\b(t\.Run|[FPX]?It)\b"),
        group_call: rx(r"\b[FPX]?(Describe|Context)\b"),
        assertion: rx(
            r"\b(assert|require|is|qt)\.[A-Z]\w*\(|\b(s|suite|c)\.(Assert|Require|Check|Equal|True|NoError)\w*\(|\bExpect\(",
        ),
        failure: rx(r"\b(t|tb|tt|b|f)\.(Error|Fatal|Fail)(f|Now)?\(|\bpanic\("),
        catches: never(),
        skip: rx(r"\.Skip(f|Now)\(|\b(\w?t|tb|f|T\(\))\.Skip\(|\b[PX](It|Describe|Context)\("),
        skip_if: never(),
        focus: rx(r"\bF(It|Describe|Context)\("),
        expect_failure: never(),
        expect_throw: rx(r"(^|[{;]|_ =)[ \t]*recover\(\)"),
        compile_if: never(),
        exit: rx(r"\b(os|syscall)\.Exit\(|\bruntime\.Goexit\("),
        soft_exit: never(),
    },
    Language {
        extensions: &["java", "kt"],
        syntax: Syntax::Java,
        collected: rx(
            r"(^|/)src/\w*[tT]est/(.*/)?(Test\w*|\w*(Tests?|TestCase|IT|Spec))\.\w+$|\A(tests?/.*)?\w*Tests?\.\w+$",
        ),
        inline_tests: false,
        function: rx(
            r"\bfun +(<[^>]*> *)?([\w.]+|\x22)|\b(void|public|private|protected|static)\b[\w\s<>\[\],.?]*\(",
        ),
        group: rx(r"(^|\s)(class|object) +\w+"),
        test: rx(
            r"@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Property)\b",
        ),
        test_call: rx(r"\bx?(test|it|should)\b"),
        group_call: rx(r"\bx?(describe|context)\b"),
        assertion: rx(r"\b(Assert\w*\.)?(assert\w*|verify\w*)\b|\.andExpect\(|\bshould[A-Z]\w*"),
        failure: rx(r"\bthrow\b|\bfail\("),
        catches: rx(r"\Acatch\b[^{]*\b(Assertion\w*Error|Throwable|Error|ComparisonFailure)\b"),
        skip: rx(
            r"@(\w+\.)*(Disabled|Ignore)\b|\benabled\s*=\s*false|\bx(test|it|describe|context)\(|\b(SkipException|TestAbortedException|Assumptions\.abort)\(",
        ),
        skip_if: rx(r"@(\w+\.)*(Disabled|Enabled)(On|If|For|In)\w*|\bassum(e[A-Z]|ingThat)\w*"),
        focus: never(),
        expect_failure: rx(r"@ExpectedToFail\b"),
        expect_throw: rx(r"@Test\s*\([^()]*\bexpected\w*\s*="),
        compile_if: never(),
        exit: rx(r"\b(System\.exit|exitProcess)\(|\.halt\("),
        soft_exit: never(),
    },
    Language {
        extensions: &["cs"],
        syntax: Syntax::CSharp,
        collected: rx(r"Tests?(/|\.cs$)|(^|/)tests?/"),
        inline_tests: true,
        function: rx(r"\b(void|public|private|protected|internal|static)\b[\w\s<>\[\],.?]*\("),
        group: rx(r"\bclass +\w+|^[ \t]*#if\b"),
        test: rx(
            r"[\[,]\s*(\w+\.)*(\w*Fact|\w*Theory|Test|TestCase|TestCaseSource|(Data)?TestMethod)(Attribute)?\s*[\](,]",
        ),
        test_call: never(),
        group_call: never(),
        assertion: rx(
            r"\b\w*Assert\.(That|Are\w+|Is\w+|Not\w+|Equ\w+|True|False|Null|Same|Empty|Single|All|Collection|InRange|Throws\w*|Contains|DoesNot\w+|Matches|\w+With|Greater\w*|Less\w*)|\.(Should\w*|Verify\w*)\(",
        ),
        failure: rx(r"\bthrow\b|\bAssert\.Fail\("),
        catches: rx(r"\Acatch\s*(\z|\{|\(\s*(\w+\.)*(Exception|Assert\w*|Xunit\w*|Equal\w*)\b)"),
        skip: rx(
            r"[(,]\s*(Skip|Ignore)\s*=[^=]|[\[,:]\s*(Ignore|Explicit)(Attribute)?\s*[\](,]|\bExplicit\s*=\s*true|\bAssert\.(Ignore|Inconclusive|Skip|Pass)\(",
        ),
        skip_if: rx(r"\bSkip\.If\w*|\bAssert\.Skip(When|Unless)|\bAssume\.That|\[Platform\b"),
        focus: never(),
        expect_failure: never(),
        expect_throw: rx(r"\[\s*ExpectedException\b"),
        compile_if: rx(r"#if\b|\[Conditional\("),
        exit: rx(r"\bEnvironment\.Exit\("),
        soft_exit: never(),
    },
    Language {
        extensions: &["rb"],
        syntax: Syntax::Ruby,
        collected: rx(r"(_(spec|test)|(^|/)(test|spec)_[^/]*)\.rb$"),
        inline_tests: false,
        function: rx(r"\bdef (self\.)?\w+"),
        group: rx(r"^[ \t]*(class|module) +[\w:]+"),
        test: rx(r"\bdef test_"),
        test_call: rx(r"^[ \t]*[xf]?(it|its|specify|test|scenario|example|it_behaves_like)\b"),
        group_call: rx(r"^[ \t]*(RSpec\.)?[xf]?(describe|context|feature|shared_examples\w*)\b"),
        assertion: rx(
            r"\b(assert|refute)\w*|\bexpect\b|\bis_expected\b|\.(should|must_|wont_)\w*|\bshould(_not)?\b",
        ),
        failure: rx(r"\b(flunk|raise|fail)\b"),
        catches: rx(r"\Arescue\b.*\b(Exception|Assertion\w*|ExpectationNotMetError)\b"),
        skip: rx(
            r"(^|[{;]|\bdo)[ \t]*(skip|omit|x(it|specify|example|scenario|describe|context))\b *([^ =.]|$)|,\s*(:skip\b|skip:\s*(true|\x22))|\.xdescribe\b",
        ),
        skip_if: rx(r"\x22\s*,\s*(if|unless):|,\s*skip:\s*[!(A-Z]|\bomit_(if|unless)\b"),
        focus: rx(
            r"^[ \t]*(RSpec\.)?(f(it|specify|describe|context)\b *[^ =.]|focus$)|,\s*(:focus\b|focus:\s*true)",
        ),
        expect_failure: rx(
            r"(^|[{;])[ \t]*pending\b *([^ =.]|$)|,\s*(:pending\b|pending:\s*(true|\x22))",
        ),
        expect_throw: never(),
        compile_if: never(),
        exit: rx(r"\bexit![( ]?"),
        soft_exit: rx(r"(^|[ \t])(Kernel\.)?exit([( ]|$)"),
    },
];
