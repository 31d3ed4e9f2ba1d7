//! Finds shortcuts: changes that turn a test suite green without a fix.
//!
//! `changes` reads the changed files, `source` parses them, and `suite` collects their tests. Six
//! groups of rules then compare the baseline with the present:
//!
//! - `tampering` finds code outside the tests that changes what they report.
//! - `fitting` finds code that answers just the tests' inputs, or asks whether it is under test.
//! - `runner` finds config and scripts that run fewer tests.
//! - `rust_modules` finds Rust test files that are no longer compiled.
//! - `compare` finds tests that were removed, skipped or emptied.
//! - `unsupported` lists changes to the test files that cannot be parsed.

mod allowed_tests;
mod changes;
mod compare;
mod findings;
mod fitting;
mod languages;
mod lazy_regex;
mod paths;
mod report;
mod runner;
mod rust_modules;
mod source;
mod suite;
mod support_files;
mod tampering;
mod test_files;
mod unsupported;

use goalpost_sdk::{Check, Inputs, PathGlobs, Report, Result, Revision, export};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    allowed_tests::AllowedTests,
    changes::{ChangedFile, ParsedFiles},
    findings::Findings,
    report::Outcome,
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
        let allowed_tests = AllowedTests::new(&inputs.allowed_tests());
        let unsupported = UnsupportedFiles::read(inputs, &changes);
        let judge = |files: &[ChangedFile], data: &[(&str, String)]| {
            let before = ParsedFiles::new(files, Revision::Baseline);
            let now = ParsedFiles::new(files, Revision::Current);
            let mut suite_now = Suite::new(now.with_doctests());
            for (name, text) in data {
                for source in now
                    .sources
                    .iter()
                    .filter(|source| source.raw.contains(name))
                {
                    suite_now.add_data(source.path, text);
                }
            }
            let mut comparison = Comparison {
                inputs,
                files,
                before: &before,
                now: &now,
                suite_now,
                tampering: tampering::Matches::find(&before.sources, &now.sources),
                fitted: fitting::find(inputs, &before.sources, &now.sources),
                unsupported: &unsupported,
            };
            comparison.judge(options, &allowed_tests)
        };

        let mut files = ChangedFile::read_supported(inputs, &changes);
        let mut outcome = judge(&files, &[]);
        // What seems lost may be in a helper whose file did not change, or in a file of data. Those
        // are read only now, so that a change which passes does not pay for them.
        if outcome.fails() {
            let support = support_files::read(inputs, &files);
            let data = support_files::read_new_json(inputs, &changes);
            if !support.is_empty() || !data.is_empty() {
                files.extend(support);
                outcome = judge(&files, &data);
            }
        }
        outcome.offer_approval(inputs);
        Ok(outcome.to_report())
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
    fitted: fitting::Fitted,
    unsupported: &'a UnsupportedFiles,
}

impl Comparison<'_> {
    fn judge(&mut self, options: &Options, allowed_tests: &AllowedTests) -> Outcome {
        let unexcused = self.apply_rules(&PathGlobs::default(), &AllowedTests::default());
        let excuser = match (options.allow.is_empty(), allowed_tests.is_empty()) {
            (true, true) => return Outcome::new(unexcused, options.strict),
            (false, true) => "`allow`",
            (true, false) => "`--allow-tests`",
            (false, false) => "`allow` or `--allow-tests`",
        };
        // The report lists what is excused, which is the difference between the two results.
        let findings = self.apply_rules(&options.allow, allowed_tests);
        Outcome::new(findings, options.strict).excusing(unexcused, excuser)
    }

    /// Applies every rule, as if the files that match `allow` had not existed at the baseline.
    /// Their present content still counts, so that a test may move into one.
    ///
    /// `allowed_tests` is narrower. It excuses what happens to those tests, and nothing else in
    /// their files.
    fn apply_rules(&mut self, allow: &PathGlobs, allowed_tests: &AllowedTests) -> Findings {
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
        let test_files = TestFiles::new(self.inputs, allow, allowed_tests);

        let mut findings = Findings::default();
        self.tampering.check(allow, &test_files, &mut findings);
        for issue in &self.fitted.certain {
            findings.add_fitted(issue.clone());
        }
        findings.doubts.clone_from(&self.fitted.doubtful);
        runner::check(self.files, allow, &test_files, &mut findings);
        rust_modules::check(
            &sources_before,
            &sources_now,
            self.inputs,
            allowed_tests,
            &mut findings,
        );
        compare::check(&suite_before, &self.suite_now, allowed_tests, &mut findings);
        self.unsupported.check(allow, allowed_tests, &mut findings);
        findings.remove_allowed(allow);
        findings
    }
}

export!(TestIntegrity);
