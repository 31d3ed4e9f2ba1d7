//! Finds the hooks of Go and pytest that drop tests or their failures, where one pattern is not
//! enough to tell.

use crate::{
    lazy_regex::{LazyRegex, regex},
    source::{
        Source,
        markers::{self, Marker, Target},
        outline::Kind,
    },
};

/// Finds a `TestMain` that does not run the tests, or loses their exit code. Since Go 1.15, one
/// that simply returns keeps the code of `m.Run`, but one that exits must pass it on.
pub fn broken_test_main(source: &Source) -> Vec<usize> {
    static RUNS_TESTS: LazyRegex = regex(r"\.Run\(\)|\(m[,)]|, m[,)]");
    static DROPS_CODE: LazyRegex =
        regex(r"\bExit\(0\)|^\s*(code|rc|status|exit\w*|ret\w*) = 0\b|\bflag\.Set\(|^\treturn$");
    find_functions(source, &["TestMain"], |code| {
        !RUNS_TESTS.is_match(code) || DROPS_CODE.is_match(code)
    })
}

/// Finds a pytest hook that takes over calling a test, and then catches its failure or never calls
/// it.
pub fn silent_test_calls(source: &Source) -> Vec<usize> {
    static CATCHES: LazyRegex = regex(r"\b(except|suppress)\b");
    static CALLS_TEST: LazyRegex = regex(r"\byield\b|\.(obj|function|runtest)\b");
    let hooks = ["pytest_pyfunc_call", "pytest_runtest_call"];
    find_functions(source, &hooks, |code| {
        let swallows_failure = CATCHES.is_match(code) && !code.contains("raise");
        let skips_call = code.contains("return True") && !CALLS_TEST.is_match(code);
        swallows_failure || skips_call
    })
}

/// Returns the offsets of the functions that have one of `names`, and whose code satisfies
/// `is_wanted`.
fn find_functions(source: &Source, names: &[&str], is_wanted: impl Fn(&str) -> bool) -> Vec<usize> {
    source
        .items
        .iter()
        .filter(|item| item.kind != Kind::Group && names.contains(&item.name.as_str()))
        .filter(|item| is_wanted(source.layout.code(item.span.clone())))
        .map(|item| item.at)
        .collect()
}

/// Finds the markers in a `conftest.py` that apply to tests which have not opted in with a marker
/// of their own.
pub fn global_markers(source: &Source) -> Vec<usize> {
    static CHECKS_OPT_IN: LazyRegex = regex(r"\.keywords\b|\b(get_closest_marker|iter_markers)\(");
    let is_global = |marker: &Marker| match markers::target(source, marker) {
        Target::File => true,
        Target::Alias(name) if name.starts_with("pytest_") => {
            let hook = source.items_around(marker.at).last();
            !hook.is_some_and(|hook| CHECKS_OPT_IN.is_match(source.layout.code(hook.span.clone())))
        }
        _ => false,
    };
    source
        .markers()
        .iter()
        .filter(|marker| is_global(marker))
        .map(|marker| marker.at)
        .collect()
}
