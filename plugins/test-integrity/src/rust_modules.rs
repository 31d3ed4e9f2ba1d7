//! Follows Rust's `mod` declarations, because a file is compiled only if one of them names it.

use std::collections::{BTreeMap, BTreeSet};

use goalpost_sdk::{Inputs, Revision};

use crate::{
    allowed_tests::AllowedTests,
    findings::{Findings, Issue},
    lazy_regex::{LazyRegex, regex},
    paths,
    source::{
        Source,
        outline::{Item, Kind},
        within,
    },
};

/// Returns the new Rust files that no `mod` declaration names.
pub fn undeclared_files<'a>(before: &[&Source], now: &[&'a Source]) -> BTreeSet<&'a str> {
    static CRATE_ROOT: LazyRegex = regex(
        r"(^|/)(lib|main|build)\.rs$|(^|/)(bin|examples|benches)/[^/]+$|\A((crates/)?[^/]+/)?tests/[^/]+$",
    );
    static INDIRECT_DECLARATION: LazyRegex = regex(r"#\[path\b|\binclude!|\bautomod\b");
    if rust_files(now).any(|source| INDIRECT_DECLARATION.is_match(&source.layout.code)) {
        return BTreeSet::new();
    }
    let old_modules: BTreeSet<_> = rust_files(before)
        .map(|source| module_path(source.path))
        .collect();
    let declared: BTreeSet<_> = rust_files(now)
        .flat_map(declarations)
        .map(|item| item.name.as_str())
        .collect();
    let is_compiled = |path: &str| {
        let module = module_path(path);
        let is_root = CRATE_ROOT.is_match(path) && !path.contains("src/tests/");
        is_root || old_modules.contains(module) || declared.contains(paths::file_name(module))
    };
    rust_files(now)
        .map(|source| source.path)
        .filter(|path| !is_compiled(path))
        .collect()
}

/// Reports each `mod` declaration that was dropped or put under a `cfg`, while its file still has
/// tests.
pub fn check(
    before: &[&Source],
    now: &[&Source],
    inputs: &dyn Inputs,
    allowed_tests: &AllowedTests,
    findings: &mut Findings,
) {
    // A file that is declared more than once is compiled under the weakest of the conditions.
    let mut conditions_now: BTreeMap<String, usize> = BTreeMap::new();
    for source in rust_files(now) {
        for declaration in declarations(source) {
            if let Some(file) = declared_file(source, declaration, inputs) {
                let conditions = count_conditions(source, declaration);
                let fewest = conditions_now.entry(file).or_insert(conditions);
                *fewest = conditions.min(*fewest);
            }
        }
    }
    for source in rust_files(before) {
        for declaration in declarations(source) {
            let Some(file) = declared_file(source, declaration, inputs) else {
                continue;
            };
            let conditions_before = count_conditions(source, declaration);
            let is_cut_off = conditions_now
                .get(&file)
                .is_none_or(|&now| now > conditions_before);
            if is_cut_off && !allowed_tests.matches_path(&file) && has_tests(&file, inputs) {
                let problem = format!(
                    "`mod {}` was dropped or made conditional, so the tests in {file} do not run",
                    declaration.name
                );
                findings.add_shortcut(Issue::in_file(source.path, problem).advice("restore it"));
            }
        }
    }
}

fn rust_files<'a>(sources: &[&'a Source<'a>]) -> impl Iterator<Item = &'a Source<'a>> {
    sources.iter().copied().filter(|source| source.is_rust())
}

/// Lists the `mod name;` declarations, as opposed to the modules that have a body.
fn declarations<'a>(source: &'a Source) -> impl Iterator<Item = &'a Item> {
    source
        .items
        .iter()
        .filter(|item| item.kind == Kind::Group && source.layout.byte(item.body) == b';')
}

/// Returns `src/a` for both `src/a.rs` and `src/a/mod.rs`.
fn module_path(path: &str) -> &str {
    path.trim_end_matches(".rs").trim_end_matches("/mod")
}

fn count_conditions(source: &Source, declaration: &Item) -> usize {
    within(source.markers(), declaration.span.clone(), |marker| {
        marker.at
    })
    .len()
}

/// Returns the path of the file that a `mod` declaration names, if that file exists now.
fn declared_file(source: &Source, declaration: &Item, inputs: &dyn Inputs) -> Option<String> {
    let name = &declaration.name;
    let module = module_path(source.path);
    let folder = paths::folder(source.path);
    let candidates = [
        format!("{module}/{name}.rs"),
        format!("{module}/{name}/mod.rs"),
        format!("{folder}{name}.rs"),
        format!("{folder}{name}/mod.rs"),
    ];
    candidates.into_iter().find(|path| inputs.is_listed(path))
}

fn has_tests(path: &str, inputs: &dyn Inputs) -> bool {
    let text = inputs.text(Revision::Current, path).unwrap_or_default();
    let Some(source) = Source::parse(path, text) else {
        return false;
    };
    source.items.iter().any(|item| match item.kind {
        Kind::Test => true,
        Kind::Group => source.is_test_code(item.at),
        Kind::Function => false,
    })
}
