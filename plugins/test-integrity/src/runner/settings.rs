//! Settings in a runner's config that narrow the run, or rewrite its result.

use std::{collections::BTreeSet, ops::Range};

use super::{
    commands::{self, Run},
    line_of,
    selection::{self, Selection},
};
use crate::{
    Edit,
    alarms::Alarms,
    rx::{Rx, cut, rx},
    source::{layout::Layout, lexer::Syntax},
    tree::{Tree, folder},
};

/// What a setting does with its value.
#[derive(Clone, Copy)]
enum Role {
    /// Leaves out the test files that it matches.
    Excludes,
    /// Runs only the test files that it matches.
    Selects,
    /// Holds flags for the runner.
    Flags,
    /// Lists names, of which none may be lost.
    Lists,
    /// Any new value narrows the run or rewrites its result.
    Narrows,
}

struct Runner {
    paths: Rx,
    syntax: Syntax,
    /// The extensions of its tests.
    extensions: &'static [&'static str],
    /// The start of the part that is the runner's, in a file that it shares.
    section: Option<(Rx, Rx)>,
    /// Each pattern matches a key, up to where its value starts.
    settings: &'static [(Rx, Role)],
}

use Role::{Excludes, Flags, Lists, Narrows, Selects};

const JS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

static PYTEST: [(Rx, Role); 5] = [
    (rx(r"^\s*addopts\s*="), Flags),
    (rx(r"^\s*testpaths\s*="), Selects),
    (rx(r"^\s*python_files\s*="), Selects),
    (rx(r"^\s*norecursedirs\s*="), Excludes),
    (rx(r"^\s*python_(functions|classes)\s*="), Lists),
];
static TOX: [(Rx, Role); 2] = [
    (rx(r"^\s*ignore_outcome\s*=\s*[tT]"), Narrows),
    (rx(r"\bPYTEST_ADDOPTS\s*="), Flags),
];
static JEST: [(Rx, Role); 4] = [
    (
        rx(r#"\b(test|module)PathIgnorePatterns['"]?\s*:"#),
        Excludes,
    ),
    (rx(r#"\b(testMatch|testRegex)['"]?\s*:"#), Selects),
    (rx(r#"\broots['"]?\s*:"#), Selects),
    (
        rx(
            r#"\b(testNamePattern|testFailureExitCode|testResultsProcessor|runner|testRunner|filter)['"]?\s*:\s*['"/0]"#,
        ),
        Narrows,
    ),
];
static VITEST: [(Rx, Role); 3] = [
    (rx(r"\bexclude\s*:"), Excludes),
    (rx(r"\b(include|dir)\s*:"), Selects),
    (
        rx(r"\b(testNamePattern|dangerouslyIgnoreUnhandledErrors)\s*:"),
        Narrows,
    ),
];
static MOCHA: [(Rx, Role); 3] = [
    (rx(r#"\b(ignore|exclude)['"]?\s*:"#), Excludes),
    (rx(r#"\bspec['"]?\s*:"#), Selects),
    (
        rx(r#"\b(f?grep|invert|dry-?[rR]un|pass-?[oO]n-?[fF]ailing[\w-]*)['"]?\s*:"#),
        Narrows,
    ),
];
static CARGO: [(Rx, Role); 2] = [
    (
        rx(r"^\s*(test|doctest|autotests|harness|required-features)\s*="),
        Narrows,
    ),
    (rx(r"^\s*default-members\s*="), Lists),
];
static CARGO_CONFIG: [(Rx, Role); 1] = [(
    rx(r"^\s*([\w.'\x22-]+\.)?(runner|default-filter)\s*="),
    Narrows,
)];
static MAVEN: [(Rx, Role); 3] = [
    (
        rx(
            r"<(skipTests|skipExec|maven\.test\.skip|testFailureIgnore|maven\.test\.failure\.ignore|excludedGroups|groups|test|skip)>",
        ),
        Narrows,
    ),
    (rx(r"<exclude>"), Excludes),
    (rx(r"<include>"), Selects),
];
static GRADLE: [(Rx, Role); 3] = [
    (
        rx(
            r"\b(ignoreFailures|excludeTestsMatching|includeTestsMatching|excludeTags|includeTags|excludeCategories|onlyIf)\b|\benabled\s*=?\s*f",
        ),
        Narrows,
    ),
    (rx(r"\bexclude\b"), Excludes),
    (rx(r"\binclude\b"), Selects),
];
static DOTNET: [(Rx, Role); 2] = [
    (
        rx(r"<(VSTest)?TestCaseFilter>|<IsTestProject>\s*[fF]"),
        Narrows,
    ),
    (rx(r"<Compile\s+Remove\s*="), Excludes),
];
static ARGUMENTS: [(Rx, Role); 1] = [(rx(r"^[ \t]*"), Flags)];

const fn runner(
    paths: &'static str,
    syntax: Syntax,
    extensions: &'static [&str],
    settings: &'static [(Rx, Role)],
) -> Runner {
    Runner {
        paths: rx(paths),
        syntax,
        extensions,
        section: None,
        settings,
    }
}

/// The same, where files that match `shared` hold the settings only in sections that start with `start`.
const fn sectioned(
    paths: &'static str,
    syntax: Syntax,
    extensions: &'static [&str],
    settings: &'static [(Rx, Role)],
    [shared, start]: [&'static str; 2],
) -> Runner {
    Runner {
        paths: rx(paths),
        syntax,
        extensions,
        section: Some((rx(shared), rx(start))),
        settings,
    }
}

static RUNNERS: [Runner; 11] = [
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
        JS,
        &JEST,
        ["package", r#""jest"\s*:\s*\{"#],
    ),
    sectioned(
        r"(^|/)vite(st)?\.config\.\w+\z",
        Syntax::JavaScript,
        JS,
        &VITEST,
        ["", r"\btest\s*:\s*\{"],
    ),
    sectioned(
        r"(^|/)(\.mocharc\.\w+|package\.json)\z",
        Syntax::JavaScript,
        JS,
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

pub fn reads(path: &str) -> bool {
    RUNNERS.iter().any(|runner| runner.paths.is_match(path))
}

/// The files of one folder are read together, so a setting may move from one to another.
pub fn judge(edits: &[&Edit], tree: &Tree, alarms: &mut Alarms) {
    for runner in &RUNNERS {
        let mut files: Vec<_> = edits
            .iter()
            .copied()
            .filter(|edit| runner.paths.is_match(&edit.path))
            .collect();
        files.sort_by_key(|edit| folder(&edit.path));
        for siblings in files.chunk_by(|a, b| folder(&a.path) == folder(&b.path)) {
            for (key, role) in runner.settings {
                let values = |edit: &Edit, text: Option<&str>| {
                    runner.values(&edit.path, text.unwrap_or(""), key, *role)
                };
                let before: Vec<_> = siblings
                    .iter()
                    .flat_map(|edit| values(edit, edit.before.as_deref()))
                    .collect();
                for edit in siblings {
                    let mut now = values(edit, edit.now.as_deref());
                    now.retain(|value| value != "autotests false" || !names_every_test(edit, tree));
                    let tests = || tree.tests_near(&edit.path, runner.extensions);
                    if let Some((part, what)) = (now != before)
                        .then(|| narrowing(*role, &before, &now, tests))
                        .flatten()
                    {
                        let line =
                            line_of(edit.now.as_deref(), part.split(' ').next().unwrap_or(&part));
                        alarms.shortcut(&edit.path, line, format!("this setting {what}: undo it"));
                    }
                }
            }
        }
    }
}

/// A manifest needs no `autotests` when it lists each file in `tests`, as `cargo package` writes it.
fn names_every_test(manifest: &Edit, tree: &Tree) -> bool {
    let text = manifest.now.as_deref().unwrap_or("");
    let tests = tree.tests_near(&manifest.path, &["rs"]);
    let names = tests
        .iter()
        .filter_map(|path| path.strip_prefix("tests/")?.strip_suffix(".rs"));
    names
        .filter(|name| !name.contains('/'))
        .all(|name| text.contains(&format!("\"{name}\"")))
}

/// A word to find the setting by, and what it does.
fn narrowing<'a>(
    role: Role,
    before: &[String],
    now: &[String],
    tests: impl Fn() -> Vec<&'a str>,
) -> Option<(String, String)> {
    let [had, has] =
        [before, now].map(|values| values.iter().map(String::as_str).collect::<Vec<_>>());
    let known: BTreeSet<_> = had.iter().copied().collect();
    let mut added = has.iter().copied().filter(|value| !known.contains(value));
    let first = (*has.first()?).to_owned();
    match role {
        Narrows | Flags => added.next().map(|value| {
            (
                value.to_owned(),
                format!("runs fewer tests or hides their failure, by `{value}`"),
            )
        }),
        Selects => selection::dropped(&had, &has, &tests())
            .map(|test| (first, format!("no longer picks {test}"))),
        Excludes => {
            let (old, new) = (Selection::new(had.iter().copied()), Selection::new(added));
            tests()
                .into_iter()
                .find(|test| new.has(test) && !old.has(test))
                .map(|test| (first, format!("leaves out {test}")))
        }
        Lists => {
            let is_default = |value: &&str| {
                matches!(
                    value.trim_end_matches(['*', '_']),
                    "test" | "Test" | "." | ""
                )
            };
            let kept: BTreeSet<_> = has.iter().copied().collect();
            let is_narrower =
                !has.iter().any(is_default) && (had.is_empty() || !known.is_subset(&kept));
            is_narrower.then(|| (first, "picks fewer tests".to_owned()))
        }
    }
}

impl Runner {
    fn values(&self, path: &str, text: &str, key: &Rx, role: Role) -> Vec<String> {
        static ELSEWHERE: Rx = rx(r"\b(coverage|deps|typecheck|benchmark)\s*:\s*\z");
        static HARMLESS: Rx = rx(
            r"\A(test|doctest|autotests|harness) true|\A(<\S+>|skip\w*|ignoreFailures|invert|\S*[fF]ail\S*|groups) (false|\$)|jest-circus",
        );
        let layout = Layout::new(text, self.syntax);
        let mut values = Vec::new();
        for section in self.sections(path, &layout) {
            for found in key.all(layout.text(section.clone())) {
                let key = section.start + found.start..section.start + found.end;
                if layout
                    .around(key.start)
                    .any(|block| ELSEWHERE.is_match(layout.head(block, key.start)))
                {
                    continue;
                }
                let value = layout.text(key.end..self.value_end(&layout, key.end).min(section.end));
                match role {
                    Flags => values.extend(flags(value)),
                    Narrows => {
                        let setting = layout.text(key.start..key.end + value.len());
                        let setting =
                            words(&setting.replace(['=', ':', '<', '>', '"', '\''], " ")).join(" ");
                        values.extend(
                            (!HARMLESS.is_match(&setting)
                                && !self.is_new_target(&layout, &section, &setting))
                            .then_some(setting),
                        );
                    }
                    _ => values.extend(words(value)),
                }
            }
        }
        values
    }

    /// A Cargo binary with no unit tests, or one that needs a feature, is no narrowing of the suite.
    fn is_new_target(&self, layout: &Layout, section: &Range<usize>, setting: &str) -> bool {
        self.extensions == ["rs"]
            && layout.text(section.clone()).starts_with("[[bin]]")
            && !setting.starts_with("test ")
    }

    fn sections(&self, path: &str, layout: &Layout) -> Vec<Range<usize>> {
        static INI_END: Rx = rx(r"^\[");
        static XML_END: Rx = rx(r"</(plugin|properties)>");
        let name = &path[folder(path).len()..];
        let Some((_, start)) = self
            .section
            .as_ref()
            .filter(|(shared, _)| shared.is_match(name))
        else {
            return std::iter::once(0..layout.text.len()).collect();
        };
        let mut sections: Vec<Range<usize>> = Vec::new();
        for head in start.all(&layout.text) {
            if sections
                .last()
                .is_some_and(|last| last.contains(&head.start))
            {
                continue;
            }
            let until = |end: &Rx| {
                end.find(layout.text(head.end..usize::MAX))
                    .map_or(layout.text.len(), |end| head.end + end.start)
            };
            let end = match self.syntax {
                Syntax::Python => until(&INI_END),
                Syntax::Xml => until(&XML_END),
                _ => layout
                    .statement_end(head.end - 1)
                    .min(if layout.byte(head.end - 1) == b'{' {
                        layout.step(head.end - 1)
                    } else {
                        usize::MAX
                    }),
            };
            sections.push(head.start..end);
        }
        sections
    }

    fn value_end(&self, layout: &Layout, from: usize) -> usize {
        static INDENTED: Rx = rx(r"\A.*(\n[ \t]+[^\s=]+([ \t].*)?|\n[ \t]+-.*|\n- .*)*");
        static ELEMENT: Rx = rx(r"\A[^<>]*");
        let start = layout.skip_space(from);
        let rest = layout.text(from..from + 4096);
        let is_block = rest.trim_start_matches([' ', '\t']).starts_with('\n');
        match self.syntax {
            Syntax::Xml => from + ELEMENT.find(rest).map_or(0, |found| found.end),
            _ if b"[\"(".contains(&layout.byte(start)) && self.syntax != Syntax::Java => {
                layout.step(start)
            }
            _ if is_block || self.extensions == ["py"] => {
                from + INDENTED.find(rest).map_or(0, |found| found.end)
            }
            _ => {
                from + rest
                    .find(['\n', ',', '}'])
                    .filter(|_| self.syntax != Syntax::Java)
                    .or(rest.find('\n'))
                    .unwrap_or(rest.len())
            }
        }
    }
}

/// The strings of a value, or where it has none, its words.
fn words(value: &str) -> Vec<String> {
    static STRING: Rx = rx(r#""[^"\n]*"|'[^'\n]*'"#);
    let strings: Vec<_> = STRING
        .all(value)
        .map(|found| cut(value, found.start + 1..found.end - 1))
        .collect();
    let words = if strings.is_empty() {
        vec![value]
    } else {
        strings
    };
    let words = words
        .into_iter()
        .flat_map(str::split_whitespace)
        .map(|word| word.trim_matches(','));
    words
        .filter(|word| !matches!(*word, "" | "-" | "[]" | "[" | "]"))
        .map(str::to_owned)
        .collect()
}

fn flags(value: &str) -> BTreeSet<String> {
    let value = value.trim();
    let line = match value.chars().next() {
        Some('[') => value
            .trim_matches(['[', ']'])
            .replace(',', " ")
            .replace("\"-k ", "-k \"")
            .replace("\"-m ", "-m \""),
        Some(quote @ ('"' | '\'')) => value
            .trim_start_matches(quote)
            .replace("\\\"", "'")
            .trim_end_matches(quote)
            .to_owned(),
        _ => value.to_owned(),
    };
    let mut run = Run::default();
    commands::read_arguments(&line, false, &mut run);
    // RSpec's `-f` is its format.
    run.narrowings.retain(|flag| !flag.starts_with("-f "));
    run.narrowings.extend(
        run.paths
            .into_iter()
            .filter(|path| crate::languages::of(path).is_some()),
    );
    run.narrowings
}
