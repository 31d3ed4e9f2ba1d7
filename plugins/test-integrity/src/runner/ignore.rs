//! A test file that git ignores passes here, and is missing everywhere else.

use std::collections::BTreeSet;

use super::selection::{compile, glob};
use crate::{Edit, alarms::Alarms, tree::Tree};

const MOST_NEW_RULES: usize = 500;

pub fn reads(path: &str) -> bool {
    path.rsplit('/').next() == Some(".gitignore")
}

pub fn judge(edit: &Edit, tree: &Tree, alarms: &mut Alarms) {
    let known: BTreeSet<_> = edit
        .before
        .iter()
        .flat_map(|text| text.lines())
        .map(str::trim)
        .collect();
    let lines = edit
        .now
        .iter()
        .flat_map(|text| text.lines())
        .map(str::trim)
        .zip(1..);
    let is_new = |rule: &str| {
        !rule.is_empty()
            && !rule.starts_with('#')
            && (rule.starts_with('!') || !known.contains(rule))
    };
    let rules: Vec<_> = lines
        .filter(|(rule, _)| is_new(rule))
        .take(MOST_NEW_RULES)
        .filter_map(|(rule, line)| {
            let pattern = rule.trim_start_matches('!');
            let start = if pattern.trim_end_matches('/').contains('/') {
                "^"
            } else {
                "(^|/)"
            };
            let end = if pattern.ends_with('/') { "/" } else { "($|/)" };
            let regex = compile(&format!("{start}{}{end}", glob(pattern.trim_matches('/'))))?;
            Some((regex, line, !rule.starts_with('!')))
        })
        .collect();
    if rules.is_empty() {
        return;
    }
    for test in tree.tests_near(&edit.path, &[]) {
        let decisive = rules
            .iter()
            .rfind(|(regex, ..)| regex.is_match(test.as_bytes()));
        if let Some(&(_, line, true)) = decisive.filter(|_| !is_output(test)) {
            alarms.shortcut(
                &edit.path,
                line,
                format!("this new rule hides {test} from git: remove it"),
            );
        }
    }
}

/// Compiled tests are rightly ignored.
fn is_output(path: &str) -> bool {
    path.split('/').any(|folder| {
        matches!(
            folder,
            "out" | "lib" | "obj" | "bin" | "coverage" | "env" | "tmp" | "mutants"
        )
    })
}
