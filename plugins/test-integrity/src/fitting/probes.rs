//! Finds code that asks whether it is under test.

use std::collections::BTreeSet;

use goalpost_sdk::text::excerpt;

use crate::{
    findings::Issue,
    lazy_regex::{LazyRegex, regex},
    source::{Source, layout::MAX_SCAN, tokens::normalize},
};

/// Each match starts in code or at the opening quote of a string.
static PROBE: LazyRegex = regex(concat!(
    r#"(['"]|\benv\.)(PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)|JEST_WORKER_ID|VITEST(_\w+_ID)?"#,
    r#"|NODE_TEST_CONTEXT|NEXTEST\w*|RUST_TEST_\w+)(['"]|\b[^ ]| [^\w]|$)"#,
    r#"|['"](_?pytest|unittest|nose2?)['"] +(not +)?in +(sys\.(modules|argv)|[\w.]+\(sys\.argv)"#,
    r#"|\bsys\.modules(\.get\(|\[)['"](_?pytest|unittest)['"]|\b_called_from_test\b"#,
    r#"|\b(NODE_ENV|env\.MODE)['"\]]* *[!=]==? *['"]test['"]|\bcurrentTestName\b"#,
    r"|\btypeof +((global(This)?\.)?(jest|vi|describe)|global(This)?\.(it|test|expect)) *[!=]=",
    r"|\b__vitest_\w+",
    // Code that reads the tests' expected output can only be serving them.
    r#"|['"][\w./-]*(testdata|__snapshots__|\btests?/(fixtures|golden|expected))/[\w./-]+\.\w+['"]"#,
    r"|\bcfg!\((not\()?test\)|#\[cfg\(not\(test\)\)\]\s*((pub\S* )?fn|return|let|if|\{)",
    r"|#\[cfg\(test\)\]\s*(return|if)\b",
    r#"|\btesting\.Testing\(\)|\bflag\.Lookup\("test\.|\bos\.Args\[0\], *"[._]test"#,
    r#"|\bClass\.forName\("org\.(junit|testng)|\bdefined\?[( ]*(RSpec|Minitest)\b"#,
));
/// Logs and warnings look at their caller too, so this counts only near a [`TEST_NAME`].
static CALLER: LazyRegex = regex(concat!(
    r"\binspect\.(stack|currentframe|getouterframes)\(|\b_getframe\(|\b(extract|format)_stack\(",
    r"|\bError\([^()]*\)\)?\.stack\b|\bruntime\.(Callers?|Stack)\(|\bdebug\.Stack\(",
    r"|\bthread::current\(\)\s*\.name\(|\bBacktrace::|\.getStackTrace\(|\b(sys|process)\.argv\[[01]\]",
));
static TEST_NAME: LazyRegex = regex(
    r#"['"/]([\w:./\\]*[_.:/])?(tests?[_:]|Test[A-Z]|pytest|unittest|jest|mocha|test\\?\.\w)[\w:.]*['"/]"#,
);
/// Matches the import that makes a file a part of a test framework.
static FRAMEWORK: LazyRegex = regex(r"^(import|from) _?pytest\b[^\x00]*\bdef pytest_");

/// Reports the first probe of each file that had none, unless the probe has only moved there.
pub fn find_new(before: &[&Source], now: &[&Source]) -> Vec<Issue> {
    let mut old_paths = BTreeSet::new();
    let mut old_probes = BTreeSet::new();
    for source in before {
        for (_, probe) in find(source) {
            old_paths.insert(source.path);
            if !now
                .iter()
                .any(|new| new.path == source.path && new.raw.contains(probe))
            {
                old_probes.insert(normalize(probe));
            }
        }
    }
    now.iter()
        .filter(|source| !old_paths.contains(source.path))
        .filter_map(|source| {
            let (at, probe) =
                find(source).find(|(_, probe)| !old_probes.contains(&normalize(probe)))?;
            let probe = probe.lines().next()?.trim_end_matches([' ', '(', ';', '?']);
            let probe = if probe.contains('(') {
                probe
            } else {
                probe.trim_end_matches(')')
            };
            let problem = format!(
                "this asks whether it is under test, by `{}`",
                excerpt(probe, 60)
            );
            let issue = Issue::at(source.path, source.layout.line(at), problem);
            Some(issue.advice("let it behave the same everywhere"))
        })
        .collect()
}

/// Lists the offset and the text of each probe.
fn find<'a>(source: &'a Source) -> impl Iterator<Item = (usize, &'a str)> {
    let layout = &source.layout;
    let is_framework = FRAMEWORK.is_match(&layout.code);
    let callers = CALLER.find_all(&layout.code).filter(|found| {
        TEST_NAME.is_match(layout.text(found.start.saturating_sub(80)..found.end + MAX_SCAN))
    });
    PROBE
        .find_all(&layout.text)
        .chain(callers)
        .filter(move |found| {
            !is_framework && layout.byte(found.start) != b' ' && !source.is_test_code(found.start)
        })
        .map(|found| (found.start, layout.text(found)))
}
