//! Rust files are compiled only when a `mod` line names them.

use std::collections::{BTreeMap, BTreeSet};

use goalpost_sdk::{Inputs, Revision};

use crate::{
    alarms::Alarms,
    rx::{Rx, rx},
    source::{
        Source,
        lexer::Syntax,
        marks,
        outline::{Item, Kind},
        within,
    },
};

fn rust<'a>(sources: &'a [Source]) -> impl Iterator<Item = &'a Source<'a>> {
    sources
        .iter()
        .filter(|source| source.language.syntax == Syntax::Rust)
}

fn declarations<'a>(source: &'a Source) -> impl Iterator<Item = &'a Item> {
    source
        .items
        .iter()
        .filter(|item| item.kind == Kind::Group && source.layout.byte(item.body) == b';')
}

/// `src/a` for both `src/a.rs` and `src/a/mod.rs`.
fn module(path: &str) -> &str {
    path.trim_end_matches(".rs").trim_end_matches("/mod")
}

/// The new files that nothing declares.
pub fn unlinked<'a>(before: &[Source], now: &'a [Source]) -> BTreeSet<&'a str> {
    static ROOT: Rx = rx(
        r"(^|/)(lib|main|build)\.rs$|(^|/)(bin|examples|benches)/[^/]+$|\A((crates/)?[^/]+/)?tests/[^/]+$",
    );
    static INDIRECT: Rx = rx(r"#\[path\b|\binclude!|\bautomod\b");
    if rust(now).any(|source| INDIRECT.is_match(&source.layout.code)) {
        return BTreeSet::new();
    }
    let known: BTreeSet<_> = rust(before).map(|source| module(source.path)).collect();
    let declared: BTreeSet<_> = rust(now)
        .flat_map(declarations)
        .map(|item| &*item.name)
        .collect();
    let is_linked = |path: &str| {
        let name = module(path).rsplit('/').next().unwrap_or(path);
        let is_root = ROOT.is_match(path) && !path.contains("src/tests/");
        is_root || known.contains(module(path)) || declared.contains(name)
    };
    rust(now)
        .map(|source| source.path)
        .filter(|path| !is_linked(path))
        .collect()
}

/// Finds a `mod` line that was dropped or put under a `cfg`, while its file still has tests.
pub fn judge(before: &[Source], now: &[Source], inputs: &dyn Inputs, alarms: &mut Alarms) {
    let mut conditions_now = BTreeMap::new();
    for source in rust(now) {
        for (item, conditions) in with_conditions(source) {
            let kept = conditions_now
                .entry(file_of(source, item, inputs))
                .or_insert(conditions);
            *kept = conditions.min(*kept);
        }
    }
    for source in rust(before) {
        for (item, conditions) in with_conditions(source) {
            let file = file_of(source, item, inputs);
            let is_cut_off = conditions_now
                .get(&file)
                .is_none_or(|&now| now > conditions);
            if let Some(file) = file.filter(|file| is_cut_off && has_tests(file, inputs)) {
                let message = format!(
                    "`mod {}` was dropped or made conditional, so the tests in {file} do not run",
                    item.name
                );
                alarms.shortcut(source.path, 0, message);
            }
        }
    }
}

fn with_conditions<'a>(source: &'a Source) -> Vec<(&'a Item, usize)> {
    let marks = marks::find(source);
    declarations(source)
        .map(|item| {
            (
                item,
                within(&marks, item.span.clone(), |mark| mark.at).len(),
            )
        })
        .collect()
}

/// The file that a `mod` line stands for, if it is there now.
fn file_of(source: &Source, item: &Item, inputs: &dyn Inputs) -> Option<String> {
    let folder = &source.path[..source.path.rfind('/').map_or(0, |slash| slash + 1)];
    let folders = [format!("{}/", module(source.path)), folder.to_owned()];
    let candidates = folders
        .iter()
        .flat_map(|folder| [".rs", "/mod.rs"].map(|end| format!("{folder}{}{end}", item.name)));
    candidates.into_iter().find(|path| inputs.is_listed(path))
}

fn has_tests(path: &str, inputs: &dyn Inputs) -> bool {
    let text = inputs.text(Revision::Current, path).unwrap_or_default();
    Source::read(path, &text).is_some_and(|source| {
        source.items.iter().any(|item| {
            item.kind == Kind::Test || item.kind == Kind::Group && source.is_test_code(item.at)
        })
    })
}
