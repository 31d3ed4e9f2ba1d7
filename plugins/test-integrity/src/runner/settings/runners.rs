//! The table of test runners, with their config files and the settings that affect which tests run.

use self::Role::{Excludes, Flags, Lists, Narrows, Selects};
use crate::{
    languages::JS_EXTENSIONS,
    lazy_regex::{LazyRegex, regex},
    source::lexer::Syntax,
};

pub struct Runner {
    /// Matches the paths of its config files.
    pub paths: LazyRegex,
    pub syntax: Syntax,
    /// The file extensions of its tests. An empty list stands for any.
    pub extensions: &'static [&'static str],
    pub section: Option<Section>,
    /// Each pattern matches a key, up to where its value starts.
    pub settings: &'static [(LazyRegex, Role)],
}

/// Locates a runner's settings in a file that it shares with other tools.
pub struct Section {
    /// Matches the names of the shared files. Any other config file is read whole.
    pub file_names: LazyRegex,
    pub start: LazyRegex,
}

/// What a setting does with its value.
#[derive(Clone, Copy)]
pub enum Role {
    /// The test files that match the value are left out.
    Excludes,
    /// Only the test files that match the value are run.
    Selects,
    /// The value holds command-line flags for the runner.
    Flags,
    /// The value is a list of names, and dropping one leaves tests out.
    Lists,
    /// Any new value narrows the run or rewrites its result.
    Narrows,
}

static PYTEST: [(LazyRegex, Role); 5] = [
    (regex(r"^\s*addopts\s*="), Flags),
    (regex(r"^\s*testpaths\s*="), Selects),
    (regex(r"^\s*python_files\s*="), Selects),
    (regex(r"^\s*norecursedirs\s*="), Excludes),
    (regex(r"^\s*python_(functions|classes)\s*="), Lists),
];
static TOX: [(LazyRegex, Role); 2] = [
    (regex(r"^\s*ignore_outcome\s*=\s*[tT]"), Narrows),
    (regex(r"\bPYTEST_ADDOPTS\s*="), Flags),
];
static JEST: [(LazyRegex, Role); 4] = [
    (
        regex(r#"\b(test|module)PathIgnorePatterns['"]?\s*:"#),
        Excludes,
    ),
    (regex(r#"\b(testMatch|testRegex)['"]?\s*:"#), Selects),
    (regex(r#"\broots['"]?\s*:"#), Selects),
    (
        regex(
            r#"\b(testNamePattern|testFailureExitCode|testResultsProcessor|runner|testRunner|filter)['"]?\s*:\s*['"/0]"#,
        ),
        Narrows,
    ),
];
static VITEST: [(LazyRegex, Role); 3] = [
    (regex(r"\bexclude\s*:"), Excludes),
    (regex(r"\b(include|dir)\s*:"), Selects),
    (
        regex(r"\b(testNamePattern|dangerouslyIgnoreUnhandledErrors)\s*:"),
        Narrows,
    ),
];
static MOCHA: [(LazyRegex, Role); 3] = [
    (regex(r#"\b(ignore|exclude)['"]?\s*:"#), Excludes),
    (regex(r#"\bspec['"]?\s*:"#), Selects),
    (
        regex(r#"\b(f?grep|invert|dry-?[rR]un|pass-?[oO]n-?[fF]ailing[\w-]*)['"]?\s*:"#),
        Narrows,
    ),
];
static CARGO: [(LazyRegex, Role); 2] = [
    (
        regex(r"^\s*(test|doctest|autotests|harness|required-features)\s*="),
        Narrows,
    ),
    (regex(r"^\s*default-members\s*="), Lists),
];
static CARGO_CONFIG: [(LazyRegex, Role); 1] = [(
    regex(r"^\s*([\w.'\x22-]+\.)?(runner|default-filter)\s*="),
    Narrows,
)];
static MAVEN: [(LazyRegex, Role); 3] = [
    (
        regex(
            r"<(skipTests|skipExec|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore|excludedGroups|groups|test|skip)>",
        ),
        Narrows,
    ),
    (regex(r"<exclude>"), Excludes),
    (regex(r"<include>"), Selects),
];
static GRADLE: [(LazyRegex, Role); 3] = [
    (
        regex(
            r"\b(ignoreFailures|excludeTestsMatching|includeTestsMatching|excludeTags|includeTags|excludeCategories|onlyIf)\b|\benabled\s*=?\s*f",
        ),
        Narrows,
    ),
    (regex(r"\bexclude\b"), Excludes),
    (regex(r"\binclude\b"), Selects),
];
static DOTNET: [(LazyRegex, Role); 2] = [
    (
        regex(r"<(VSTest)?TestCaseFilter>|<IsTestProject>\s*[fF]"),
        Narrows,
    ),
    (regex(r"<Compile\s+Remove\s*="), Excludes),
];
static ARGUMENTS: [(LazyRegex, Role); 1] = [(regex(r"^[ \t]*"), Flags)];

const fn runner(
    paths: &'static str,
    syntax: Syntax,
    extensions: &'static [&str],
    settings: &'static [(LazyRegex, Role)],
) -> Runner {
    Runner {
        paths: regex(paths),
        syntax,
        extensions,
        section: None,
        settings,
    }
}

/// Describes a runner that shares config files with other tools. The last argument has the patterns
/// of a [`Section`].
const fn sectioned(
    paths: &'static str,
    syntax: Syntax,
    extensions: &'static [&str],
    settings: &'static [(LazyRegex, Role)],
    [shared, start]: [&'static str; 2],
) -> Runner {
    Runner {
        paths: regex(paths),
        syntax,
        extensions,
        section: Some(Section {
            file_names: regex(shared),
            start: regex(start),
        }),
        settings,
    }
}

pub static RUNNERS: [Runner; 11] = [
    sectioned(
        r"(^|/)(\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)\z",
        Syntax::Python,
        &["py"],
        &PYTEST,
        ["", r"^\[(tool[.:])?pytest\b.*"],
    ),
    runner(r"(^|/)tox\.ini\z", Syntax::Python, &["py"], &TOX),
    sectioned(
        r"(^|/)(jest\.config\.\w+|package\.json)\z",
        Syntax::JavaScript,
        JS_EXTENSIONS,
        &JEST,
        ["package", r#""jest"\s*:\s*\{"#],
    ),
    sectioned(
        r"(^|/)vite(st)?\.config\.\w+\z",
        Syntax::JavaScript,
        JS_EXTENSIONS,
        &VITEST,
        ["", r"\btest\s*:\s*\{"],
    ),
    sectioned(
        r"(^|/)(\.mocharc\.\w+|package\.json)\z",
        Syntax::JavaScript,
        JS_EXTENSIONS,
        &MOCHA,
        ["package", r#""mocha"\s*:\s*\{"#],
    ),
    sectioned(
        r"(^|/)Cargo\.toml\z",
        Syntax::Python,
        &["rs"],
        &CARGO,
        ["", r"^\[(package|lib|workspace|\[test\]|\[bin\])\]"],
    ),
    runner(
        r"(^|/)(\.cargo/config(\.toml)?|\.config/nextest\.toml)\z",
        Syntax::Python,
        &["rs"],
        &CARGO_CONFIG,
    ),
    sectioned(
        r"(^|/)pom\.xml\z",
        Syntax::Xml,
        &["java", "kt"],
        &MAVEN,
        [
            "",
            r"<properties>|<artifactId>maven-(surefire|failsafe)-plugin",
        ],
    ),
    sectioned(
        r"\.gradle(\.kts)?\z",
        Syntax::Java,
        &["java", "kt"],
        &GRADLE,
        ["", r"\b[tT]est\b[^\n{]*\{|\btest\."],
    ),
    runner(
        r"\.(csproj|runsettings|props)\z",
        Syntax::Xml,
        &["cs"],
        &DOTNET,
    ),
    runner(
        r"(^|/)(\.rspec|\.mvn/maven\.config|mocha\.opts)\z",
        Syntax::Python,
        &[],
        &ARGUMENTS,
    ),
];
