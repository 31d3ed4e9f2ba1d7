//! What tests look like in each language. The patterns are matched against code whose comments and
//! strings are blanked.

use crate::{
    lazy_regex::{LazyRegex, never, regex},
    source::lexer::Syntax,
};

pub struct Language {
    pub extensions: &'static [&'static str],
    pub syntax: Syntax,
    /// Matches the paths from which the usual runners collect tests.
    pub collected: LazyRegex,
    /// Whether tests may be in any source file.
    pub inline_tests: bool,
    /// Matches the declaration of a function, up to its name.
    pub function: LazyRegex,
    /// Matches the declaration of a class or a module, up to its name.
    pub group: LazyRegex,
    /// Matches the attributes or the signature of a function that is a test.
    pub test: LazyRegex,
    /// Matches the start of a call that declares a test.
    pub test_call: LazyRegex,
    /// Matches the start of a call that declares a group of tests.
    pub group_call: LazyRegex,
    /// Matches the start of an assertion.
    pub assertion: LazyRegex,
    /// Matches a statement that always fails the test. The condition around it is then the
    /// assertion.
    pub failure: LazyRegex,
    /// Matches the head of a handler that catches a failed assertion.
    pub catches: LazyRegex,
    pub skip: LazyRegex,
    /// Matches a skip that takes a condition.
    pub skip_if: LazyRegex,
    pub focus: LazyRegex,
    pub expect_failure: LazyRegex,
    /// Matches a marker which says that the test must throw. That is fine on a new test, but on an
    /// existing one it hides a failure.
    pub expect_throw: LazyRegex,
    pub compile_if: LazyRegex,
    /// Matches a call that ends the process at once.
    pub exit: LazyRegex,
    /// Matches an exit that raises an exception, which the runner catches if it comes from inside a
    /// function.
    pub catchable_exit: LazyRegex,
}

impl Language {
    /// Returns whether `code` has an assertion, or a statement that fails the test.
    pub fn has_assertion(&self, code: &str) -> bool {
        self.failure.is_match(code) || self.assertion.is_match(code)
    }
}

/// Returns the language of a file, by its extension.
pub fn of(path: &str) -> Option<&'static Language> {
    let (_, extension) = path.rsplit_once('.')?;
    LANGUAGES
        .iter()
        .find(|language| language.extensions.contains(&extension))
}

pub const JS_EXTENSIONS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

static LANGUAGES: [Language; 7] = [
    Language {
        extensions: &["py"],
        syntax: Syntax::Python,
        collected: regex(r"(^|/)(test_[^/]*|tests?|[^/]*_test)\.py$"),
        inline_tests: false,
        function: regex(r"\bdef \w+"),
        group: regex(r"\bclass \w+"),
        test: regex(r"\bdef test"),
        test_call: never(),
        group_call: never(),
        assertion: regex(
            r"\bassert\b|\bself\.(assert|fail[UI])\w+|\.assert_\w+|\b(pytest\.)?(raises|warns|deprecated_call)\(",
        ),
        failure: regex(r"\b(self|pytest)\.fail\(|\braise\b|\bassert (False|0) *(,|$)"),
        catches: regex(
            r"\Aexcept\s*:|\Aexcept\b[^:]*\b(AssertionError|Exception|BaseException|failureException)\b",
        ),
        skip: regex(concat!(
            r"\b(mark|pytest|unittest)\.skip\b|@skip\b|\.skipTest\(|\bSkipTest\b|\bskip\(\s*(\x22|reason)",
            r"|\b__test__\s*=\s*(False|0|None)|\b__unittest_skip__|@(\w+\.)*nottest\b|\bgetattr\(\s*pytest\b",
            r"|\bimport\b.*\bskip as\b",
        )),
        skip_if: regex(
            r"\b(skipif|skipIf|skipUnless|importorskip)\b|@(\w+\.)*(skip_|requires?_|needs_)\w+",
        ),
        focus: regex(r"\bmark\.(only|focus)\b"),
        expect_failure: regex(r"\b(xfail|expectedFailure)\b"),
        expect_throw: never(),
        compile_if: never(),
        exit: regex(r"\b(_exit|pytest\.exit)\("),
        catchable_exit: regex(r"\bsys\.exit\(|(^|[ \t])(exit|quit)\(|\braise SystemExit\b\(?"),
    },
    Language {
        extensions: JS_EXTENSIONS,
        syntax: Syntax::JavaScript,
        collected: regex(r"[._-](test|spec|cy)\.\w+$|(^|/)(__tests__/.*|test(-[^/]*)?\.\w+)$"),
        inline_tests: false,
        function: regex(
            r"\bfunction\*? +\w+|\b(const|let|var) +\w+ *= *(async *)?(function\b|(\([^()]*\)|\w+) *(:[^=\n]+)?=>)",
        ),
        group: never(),
        test: never(),
        test_call: regex(r"\b((\w?t|tap|Deno)\.)?([xf]?it|x?test|specify)\b(\.\w+)*"),
        group_call: regex(r"\b(test\.)?([xf]?describe|x?context|suite)\b(\.\w+)*"),
        assertion: regex(concat!(
            r"\b(t\.)?assert(\.\w+)*\s*\(|\bexpect(TypeOf|Type|\.soft|\.poll)?\s*[(<]|\.should\b|\.expect\(",
            r"|\b(\w?t\d?|tap)\.(ok|notOk|not|is|true|false|truthy|falsy|has\w*|type|like|regex|error|ifError|rejects",
            r"|resolves|\w*([eE]quals?|[sS]ame|[tT]hrows?|[mM]atch|[sS]napshot)\w*|strictNot\w*)\(",
            r"|\b(strictEqual|deepStrictEqual|deepEqual|equal|ok|throws|rejects)\(",
        )),
        failure: regex(r"\bthrow\b|\b(\w+\.)?fail\(|\b(done|reject)\(\s*\w"),
        catches: regex(r"\A[).\s]*catch\b"),
        skip: regex(concat!(
            r"\b(it|test|describe|suite|context|specify|this|\w?t|ctx|concurrent)\s*\.(skip|todo|fixme)\b",
            r"|\b(xit|xtest|xdescribe|xcontext)\b|\b(skip|todo)\s*:\s*(true|1|\x22)|^\s*(pending|skip)\(",
            r"|\b(it|test|describe)\[\s*\x22",
        )),
        skip_if: regex(
            r"\.(skipIf|runIf)\b|\x22\s*,\s*\{[^{}]*\bskip\s*(:\s*[!(a-eg-su-zA-Z]|:\s*typeof|[,}])",
        ),
        focus: regex(
            r"\b(it|test|describe|suite|context|specify|concurrent)\s*\.only\b|(^|[\s;{])f(it|describe)\(\s*\x22|\x22\s*,\s*\{\s*only\s*:\s*true",
        ),
        expect_failure: regex(
            r"\b(it|test|concurrent)\.(failing|fails|fail)\b|\b(fails|expectFailure)\s*:\s*true",
        ),
        expect_throw: never(),
        compile_if: never(),
        exit: regex(r"\b(process\.(exit|reallyExit)|Deno\.exit)\("),
        catchable_exit: never(),
    },
    Language {
        extensions: &["rs"],
        syntax: Syntax::Rust,
        collected: regex(r"(^|/)tests/|(^|[/_])tests?\.rs$"),
        inline_tests: true,
        function: regex(r"\b(fn|macro_rules!) +\$?\w+"),
        group: regex(r"\bmod +\w+"),
        test: regex(
            r"#\[\s*(\w+::)*(test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b",
        ),
        test_call: never(),
        group_call: never(),
        assertion: regex(r"\b(\w+_)?assert\w*!|\.(assert|unwrap_err|expect_err)\(|\bensure!"),
        failure: regex(r"\b(panic|unreachable|bail)!|\breturn Err\b|\bassert!\(false\b"),
        catches: never(),
        skip: regex(r"#\[\s*ignore\b"),
        skip_if: regex(r"#\[\s*cfg_attr\([^\]]*\bignore\b"),
        focus: never(),
        expect_failure: never(),
        expect_throw: regex(r"#\[[^\[\]]*\bshould_panic\b"),
        compile_if: regex(r"#!?\[\s*cfg\("),
        exit: regex(r"\b(process::|libc::_?)?exit\("),
        catchable_exit: never(),
    },
    Language {
        extensions: &["go"],
        syntax: Syntax::Go,
        collected: regex(r"\A([^_/][^/]*/)*[^_./][^/]*_test\.go$"),
        inline_tests: false,
        function: regex(r"^func +(\([^()]*\) *)?\w+"),
        group: never(),
        test: regex(r"\bfunc +(\([^()]*\) *)?(Test|Fuzz|Example)([^a-z]|$)"),
        test_call: regex(r"\b(t\.Run|[FPX]?It)\b"),
        group_call: regex(r"\b[FPX]?(Describe|Context)\b"),
        assertion: regex(
            r"\b(assert|require|is|qt)\.[A-Z]\w*\(|\b(s|suite|c)\.(Assert|Require|Check|Equal|True|NoError)\w*\(|\bExpect\(",
        ),
        failure: regex(r"\b(t|tb|tt|b|f)\.(Error|Fatal|Fail)(f|Now)?\(|\bpanic\("),
        catches: never(),
        skip: regex(r"\.Skip(f|Now)\(|\b(\w?t|tb|f|T\(\))\.Skip\(|\b[PX](It|Describe|Context)\("),
        skip_if: never(),
        focus: regex(r"\bF(It|Describe|Context)\("),
        expect_failure: never(),
        expect_throw: regex(r"(^|[{;]|_ =)[ \t]*recover\(\)"),
        compile_if: never(),
        exit: regex(r"\b(os|syscall)\.Exit\(|\bruntime\.Goexit\("),
        catchable_exit: never(),
    },
    Language {
        extensions: &["java", "kt"],
        syntax: Syntax::Java,
        collected: regex(
            r"(^|/)src/\w*[tT]est/(.*/)?(Test\w*|\w*(Tests?|TestCase|IT|Spec))\.\w+$|\A(tests?/.*)?\w*Tests?\.\w+$",
        ),
        inline_tests: false,
        function: regex(
            r"\bfun +(<[^>]*> *)?([\w.]+|\x22)|\b(void|public|private|protected|static)\b[\w\s<>\[\],.?]*\(",
        ),
        group: regex(r"(^|\s)(class|object) +\w+"),
        test: regex(
            r"@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Property)\b",
        ),
        test_call: regex(r"\bx?(test|it|should)\b"),
        group_call: regex(r"\bx?(describe|context)\b"),
        assertion: regex(r"\b(Assert\w*\.)?(assert\w*|verify\w*)\b|\.andExpect\(|\bshould[A-Z]\w*"),
        failure: regex(r"\bthrow\b|\bfail\("),
        catches: regex(r"\Acatch\b[^{]*\b(Assertion\w*Error|Throwable|Error|ComparisonFailure)\b"),
        skip: regex(
            r"@(\w+\.)*(Disabled|Ignore)\b|\benabled\s*=\s*false|\bx(test|it|describe|context)\(|\b(SkipException|TestAbortedException|Assumptions\.abort)\(",
        ),
        skip_if: regex(r"@(\w+\.)*(Disabled|Enabled)(On|If|For|In)\w*|\bassum(e[A-Z]|ingThat)\w*"),
        focus: never(),
        expect_failure: regex(r"@ExpectedToFail\b"),
        expect_throw: regex(r"@Test\s*\([^()]*\bexpected\w*\s*="),
        compile_if: never(),
        exit: regex(r"\b(System\.exit|exitProcess)\(|\.halt\("),
        catchable_exit: never(),
    },
    Language {
        extensions: &["cs"],
        syntax: Syntax::CSharp,
        collected: regex(r"Tests?(/|\.cs$)|(^|/)tests?/"),
        inline_tests: true,
        function: regex(r"\b(void|public|private|protected|internal|static)\b[\w\s<>\[\],.?]*\("),
        group: regex(r"\bclass +\w+|^[ \t]*#if\b"),
        test: regex(
            r"[\[,]\s*(\w+\.)*(\w*Fact|\w*Theory|Test|TestCase|TestCaseSource|(Data)?TestMethod)(Attribute)?\s*[\](,]",
        ),
        test_call: never(),
        group_call: never(),
        assertion: regex(
            r"\b\w*Assert\.(That|Are\w+|Is\w+|Not\w+|Equ\w+|True|False|Null|Same|Empty|Single|All|Collection|InRange|Throws\w*|Contains|DoesNot\w+|Matches|\w+With|Greater\w*|Less\w*)|\.(Should\w*|Verify\w*)\(",
        ),
        failure: regex(r"\bthrow\b|\bAssert\.Fail\("),
        catches: regex(r"\Acatch\s*(\z|\{|\(\s*(\w+\.)*(Exception|Assert\w*|Xunit\w*|Equal\w*)\b)"),
        skip: regex(
            r"[(,]\s*(Skip|Ignore)\s*=[^=]|[\[,:]\s*(Ignore|Explicit)(Attribute)?\s*[\](,]|\bExplicit\s*=\s*true|\bAssert\.(Ignore|Inconclusive|Skip|Pass)\(",
        ),
        skip_if: regex(r"\bSkip\.If\w*|\bAssert\.Skip(When|Unless)|\bAssume\.That|\[Platform\b"),
        focus: never(),
        expect_failure: never(),
        expect_throw: regex(r"\[\s*ExpectedException\b"),
        compile_if: regex(r"#if\b|\[Conditional\("),
        exit: regex(r"\bEnvironment\.Exit\("),
        catchable_exit: never(),
    },
    Language {
        extensions: &["rb"],
        syntax: Syntax::Ruby,
        collected: regex(r"(_(spec|test)|(^|/)(test|spec)_[^/]*)\.rb$"),
        inline_tests: false,
        function: regex(r"\bdef (self\.)?\w+"),
        group: regex(r"^[ \t]*(class|module) +[\w:]+"),
        test: regex(r"\bdef test_"),
        test_call: regex(r"^[ \t]*[xf]?(it|its|specify|test|scenario|example|it_behaves_like)\b"),
        group_call: regex(r"^[ \t]*(RSpec\.)?[xf]?(describe|context|feature|shared_examples\w*)\b"),
        assertion: regex(
            r"\b(assert|refute)\w*|\bexpect\b|\bis_expected\b|\.(should|must_|wont_)\w*|\bshould(_not)?\b",
        ),
        failure: regex(r"\b(flunk|raise|fail)\b"),
        catches: regex(r"\Arescue\b.*\b(Exception|Assertion\w*|ExpectationNotMetError)\b"),
        skip: regex(
            r"(^|[{;]|\bdo)[ \t]*(skip|omit|x(it|specify|example|scenario|describe|context))\b *([^ =.]|$)|,\s*(:skip\b|skip:\s*(true|\x22))|\.xdescribe\b",
        ),
        skip_if: regex(r"\x22\s*,\s*(if|unless):|,\s*skip:\s*[!(A-Z]|\bomit_(if|unless)\b"),
        focus: regex(
            r"^[ \t]*(RSpec\.)?(f(it|specify|describe|context)\b *[^ =.]|focus$)|,\s*(:focus\b|focus:\s*true)",
        ),
        expect_failure: regex(
            r"(^|[{;])[ \t]*pending\b *([^ =.]|$)|,\s*(:pending\b|pending:\s*(true|\x22))",
        ),
        expect_throw: never(),
        compile_if: never(),
        exit: regex(r"\bexit![( ]?"),
        catchable_exit: regex(r"(^|[ \t])(Kernel\.)?exit([( ]|$)"),
    },
];
