//! Finds changes that turn a test suite green without a fix.

mod alarms;
mod compare;
mod exits;
mod hooks;
mod languages;
mod modules;
mod pairing;
mod report;
mod runner;
mod rx;
mod source;
mod suite;
mod tree;
mod unread;

use std::collections::BTreeSet;

use goalpost_sdk::{Check, Inputs, PathGlobs, Report, Result, Revision, export};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    alarms::Alarms,
    source::{Source, doctests, lexer::Syntax},
    tree::Tree,
};

pub struct TestIntegrity;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// Whether changed assertions and new lint or type suppressions fail too.
    strict: bool,
    /// Path globs of the files in which anything may change.
    allow: PathGlobs,
}

/// A changed file. A side is `None` where there is no such file.
struct Edit {
    path: String,
    before: Option<String>,
    now: Option<String>,
}

impl Check for TestIntegrity {
    type Options = Options;
    const FILES: &[&str] = &["**"];

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        let paths = inputs.changes().into_iter().map(|change| change.path);
        let mut edits: Vec<_> = paths
            .filter(|path| languages::of(path).is_some() || runner::reads(path))
            .map(|path| Edit {
                before: inputs.text(Revision::Baseline, &path),
                now: inputs.text(Revision::Current, &path),
                path,
            })
            .collect();
        let unexcused = inspect(&edits, inputs, &PathGlobs::default());
        if options.allow.is_empty() {
            return Ok(report::write(unexcused, &Alarms::default(), options.strict));
        }
        // A test may still move into an allowed file, so only what such a file had is forgotten.
        for edit in edits
            .iter_mut()
            .filter(|edit| options.allow.matches(&edit.path))
        {
            edit.before = None;
        }
        let mut alarms = inspect(&edits, inputs, &options.allow);
        for findings in [&mut alarms.shortcuts, &mut alarms.notes] {
            findings.retain(|finding| {
                !finding
                    .path
                    .as_ref()
                    .is_some_and(|path| options.allow.matches(path))
            });
        }
        Ok(report::write(alarms, &unexcused, options.strict))
    }
}

fn inspect(edits: &[Edit], inputs: &dyn Inputs, allow: &PathGlobs) -> Alarms {
    let before: Vec<_> = edits
        .iter()
        .filter_map(|edit| Source::read(&edit.path, edit.before.as_ref()?))
        .collect();
    let now: Vec<_> = edits
        .iter()
        .filter_map(|edit| Source::read(&edit.path, edit.now.as_ref()?))
        .collect();
    let examples = [&before, &now].map(|sources| {
        let rust = sources
            .iter()
            .filter(|source| source.language.syntax == Syntax::Rust);
        rust.map(|source| (source.path, doctests::extract(source)))
            .collect::<Vec<_>>()
    });
    let [old_examples, new_examples] = examples.each_ref().map(|files| {
        files
            .iter()
            .filter_map(|(path, text)| Source::read(path, text))
            .collect::<Vec<_>>()
    });
    let old_suite = suite::read(
        &before.iter().chain(&old_examples).collect::<Vec<_>>(),
        &BTreeSet::new(),
    );
    let new_suite = suite::read(
        &now.iter().chain(&new_examples).collect::<Vec<_>>(),
        &modules::unlinked(&before, &now),
    );

    let tree = Tree::new(inputs, allow);
    let mut alarms = Alarms::default();
    hooks::judge(&before, &now, &tree, &mut alarms);
    runner::judge(edits, &tree, &mut alarms);
    modules::judge(&before, &now, inputs, &mut alarms);
    compare::judge(&old_suite, &new_suite, &mut alarms);
    unread::judge(inputs, allow, &mut alarms);
    alarms
}

export!(TestIntegrity);
