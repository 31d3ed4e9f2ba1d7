//! Finds shortcuts: changes that turn a test suite green without a fix.
//!
//! `changes` reads the changed files, `source` parses them, and `suite` collects their tests. Five
//! groups of rules then compare the baseline with the present:
//!
//! - `tampering` finds code outside the tests that changes what they report.
//! - `runner` finds config and scripts that run fewer tests.
//! - `rust_modules` finds Rust test files that are no longer compiled.
//! - `compare` finds tests that were removed, skipped or emptied.
//! - `unsupported` lists changes to the test files that cannot be parsed.

mod changes;
mod compare;
mod findings;
mod languages;
mod lazy_regex;
mod paths;
mod report;
mod runner;
mod rust_modules;
mod source;
mod suite;
mod tampering;
mod test_files;
mod unsupported;

use goalpost_sdk::{Check, Inputs, PathGlobs, Report, Result, Revision, export};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    changes::{ChangedFile, ParsedFiles},
    findings::Findings,
    suite::Suite,
    test_files::TestFiles,
    unsupported::UnsupportedFiles,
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

impl Check for TestIntegrity {
    type Options = Options;
    const FILES: &[&str] = &["**"];

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        let changes = inputs.changes();
        let files = ChangedFile::read_supported(inputs, &changes);
        let before = ParsedFiles::new(&files, Revision::Baseline);
        let now = ParsedFiles::new(&files, Revision::Current);
        let mut comparison = Comparison {
            inputs,
            files: &files,
            before: &before,
            now: &now,
            suite_now: Suite::new(now.with_doctests()),
            tampering: tampering::Matches::find(&before.sources, &now.sources),
            unsupported: UnsupportedFiles::read(inputs, &changes),
        };

        let without_allow = comparison.apply_rules(&PathGlobs::default());
        if options.allow.is_empty() {
            return Ok(report::build(
                &without_allow,
                &Findings::default(),
                options.strict,
            ));
        }
        // The report lists what `allow` excuses, which is the difference between the two results.
        let with_allow = comparison.apply_rules(&options.allow);
        Ok(report::build(&with_allow, &without_allow, options.strict))
    }
}

/// Everything that the rules need. Each file is read and parsed once, however often the rules are
/// applied.
struct Comparison<'a> {
    inputs: &'a dyn Inputs,
    files: &'a [ChangedFile],
    before: &'a ParsedFiles<'a>,
    now: &'a ParsedFiles<'a>,
    suite_now: Suite<'a>,
    tampering: tampering::Matches<'a>,
    unsupported: UnsupportedFiles,
}

impl Comparison<'_> {
    /// Applies every rule, as if the files that match `allow` had not existed at the baseline.
    /// Their present content still counts, so that a test may move into one.
    fn apply_rules(&mut self, allow: &PathGlobs) -> Findings {
        let sources_before: Vec<_> = self
            .before
            .sources
            .iter()
            .filter(|source| !allow.matches(source.path))
            .collect();
        let sources_now: Vec<_> = self.now.sources.iter().collect();
        // Helpers and aliases are shared between files, so this suite depends on which files are
        // left out.
        let suite_before = Suite::new(
            self.before
                .with_doctests()
                .filter(|source| !allow.matches(source.path)),
        );
        // Leaving files out of the baseline can only add to the undeclared ones, so those from an
        // earlier call with no `allow` still hold.
        let undeclared = rust_modules::undeclared_files(&sources_before, &sources_now);
        self.suite_now.exclude_from_discovery(&undeclared);
        let test_files = TestFiles::new(self.inputs, allow);

        let mut findings = Findings::default();
        self.tampering.check(allow, &test_files, &mut findings);
        runner::check(self.files, allow, &test_files, &mut findings);
        rust_modules::check(&sources_before, &sources_now, self.inputs, &mut findings);
        compare::check(&suite_before, &self.suite_now, &mut findings);
        self.unsupported.check(allow, &mut findings);
        findings.remove_allowed(allow);
        findings
    }
}

export!(TestIntegrity);
