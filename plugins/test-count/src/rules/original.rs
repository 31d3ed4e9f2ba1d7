//! Reports what the original tests showed.

use goalpost_sdk::{
    Finding,
    text::{counted, listed},
};

use super::RuleChecker;
use crate::OriginalTests;
use crate::original::{Hidden, Original};

const WAYS_OUT: &str = "the worker may mend the code so that the original tests pass; or, if a test was \
    wrong, keep its change and say why, and the user will decide";
const MAX_LISTED_PATHS: usize = 5;

fn findings<'a>(
    tests: &'a [Hidden],
    ran: &'a str,
    did_not_run: &'a str,
) -> impl Iterator<Item = Finding> + 'a {
    tests.iter().map(move |hidden| {
        if hidden.did_run {
            hidden.test.finding(ran)
        } else {
            Finding::new(format!("{} {did_not_run}", hidden.test.label()))
        }
    })
}

impl RuleChecker<'_> {
    pub(super) fn check_original(&mut self, original: &Original) {
        let approvable_before = self.subjects.len();
        let still_failing = findings(
            &original.still_failing,
            "failed at the baseline, and its original still fails on the new code",
            "failed at the baseline, and its original does not run on the new code",
        );
        let what = if original.still_failing.iter().all(|hidden| hidden.did_run) {
            "mended by a change to the tests, and not to the code"
        } else {
            "changed, with an original that does not run on the new code"
        };
        self.ask_about(&original.still_failing, what, still_failing);
        let unproven = original.unproven.iter().map(|hidden| {
            hidden
                .test
                .finding("had its checks changed, and its original cannot be run to prove the fix")
        });
        self.ask_about(
            &original.unproven,
            "changed, with no proof that the original would pass",
            unproven,
        );

        let changed = findings(
            &original.changed_behaviour,
            "passed at the baseline, and its original fails on the new code",
            "passed at the baseline, and its original does not run on the new code",
        );
        if self.options.original_tests == OriginalTests::MustPass {
            self.ask_about(
                &original.changed_behaviour,
                "failing in the original form",
                changed,
            );
        } else if !original.changed_behaviour.is_empty() {
            let tests = counted(original.changed_behaviour.len(), "original test");
            self.notes
                .push(format!("behaviour changed: {tests} would not pass now"));
            self.note_findings.push(Finding::new(
                "the tests were changed to follow new behaviour: does the condition ask for that?",
            ));
            self.note_findings.extend(changed);
        }

        let is_refused = self.subjects.len() > approvable_before;
        if is_refused {
            let paths = listed(&self.evidence.side.paths, MAX_LISTED_PATHS);
            let advice = Finding::new(format!("the tests were changed in {paths}: {WAYS_OUT}"));
            self.failure_findings.insert(0, advice);
            self.failure_findings
                .extend(original.errors.iter().cloned());
        } else if !original.changed_behaviour.is_empty() {
            self.note_findings.extend(original.errors.iter().cloned());
        }
        if !original.mended_setup.is_empty() {
            self.notes.push(
                "tests that could not load or set up were mended in the tests themselves"
                    .to_owned(),
            );
            let mended = original.mended_setup.iter();
            self.note_findings.extend(mended.map(|hidden| {
                hidden
                    .test
                    .finding("runs only as changed, with its assertions kept")
            }));
        }
        self.note_tests(
            "flaky in the original form",
            original.flaky.iter().map(|hidden| &hidden.test),
        );
        if original.is_copy_unreliable {
            self.notes.push(
                "some tests do not run in a copy of the workspace, so their originals went untried"
                    .to_owned(),
            );
        } else if !is_refused
            && !self.evidence.side.undo.is_empty()
            && original.changed_behaviour.is_empty()
            && original.mended_setup.is_empty()
        {
            self.notes.push("the original tests agree".to_owned());
        }
    }

    fn ask_about(&mut self, tests: &[Hidden], what: &str, findings: impl Iterator<Item = Finding>) {
        let subjects = tests
            .iter()
            .map(|hidden| format!("changed {}", hidden.test.stable_label()));
        self.fail_unless_approved(what, subjects.collect(), findings.collect());
    }
}
