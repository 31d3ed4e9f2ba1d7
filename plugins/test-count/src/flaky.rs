//! Runs the tests again before a new failure is blamed on the work.

use goalpost_sdk::Reruns;

use crate::formats;
use crate::pairing::Pairing;
use crate::results::{Outcome, Results, Test};

const MAX_RERUNS: usize = 2;
/// When more tests than this start to fail at once, chance is not the cause.
const MAX_SUSPECTS: usize = 10;

#[derive(Default)]
pub struct Flaky<'a> {
    /// These passed at the baseline, failed now, and passed in a rerun.
    pub passed_again: Vec<&'a Test>,
    /// These failed at the baseline, passed now, and failed in a rerun.
    pub failed_again: Vec<&'a Test>,
}

impl<'a> Flaky<'a> {
    pub fn find(first_run: &Results, reruns: &dyn Reruns, pairing: &Pairing<'a>) -> Self {
        let went = |from: Outcome, to: Outcome| -> Vec<&'a Test> {
            let pairs = pairing.kept.iter();
            let pairs = pairs.filter(|(before, now)| before.outcome == from && now.outcome == to);
            pairs.map(|(_, now)| *now).collect()
        };
        let mut suspects = went(Outcome::Passed, Outcome::Failed);
        let mut mended = went(Outcome::Failed, Outcome::Passed);
        let now: Vec<&Test> = pairing
            .kept
            .iter()
            .map(|(_, now)| *now)
            .chain(pairing.appeared.iter().copied())
            .collect();
        let mut flaky = Self::default();
        for _ in 0..MAX_RERUNS {
            if suspects.is_empty() || suspects.len() > MAX_SUSPECTS {
                break;
            }
            let Ok(outputs) = reruns.run(&[]) else { break };
            let results = formats::read_like(first_run, &outputs);
            let again = Pairing::new(now.clone(), results.tests.iter().collect()).successors();
            let had = |test: &Test, outcome| again.outcome_of(test) == Some(outcome);
            flaky
                .passed_again
                .extend(suspects.extract_if(.., |test| had(test, Outcome::Passed)));
            flaky
                .failed_again
                .extend(mended.extract_if(.., |test| had(test, Outcome::Failed)));
        }
        flaky
    }

    pub fn excuses(&self, test: &Test) -> bool {
        self.passed_again.iter().any(|flaky| flaky.id == test.id)
    }
}
