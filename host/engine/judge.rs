//! Judges the turn that has just ended: measure, ask, weigh, and make sure before saying met.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Goal;
use super::watch::Watch;
use crate::checks::Round;
use crate::evaluator::Evidence;
use crate::goal::{
    Changed, ChangedFile, CheckResult, Decision, Event, Judgement, Mark, Ruled, Ruling, Status, Verdict,
    format_duration, rule,
};
use crate::process::blocking;
use crate::workspace::{Change, Changes, Snapshot};

/// How often the checks start again before files that keep changing count as not met.
const RECHECKS: u32 = 3;
const MAX_LISTED_FILES: usize = 200;
const FIRST_POLL: Duration = Duration::from_millis(250);
const SLOWEST_POLL: Duration = Duration::from_mins(1);

/// How long files must stay still after commands that rewrite them.
const STILLNESS: Duration = Duration::from_millis(500);

/// The judging of one turn.
struct Hearing {
    turn: u32,
    /// The files as the worker left them.
    files: Mark,
    watch: Watch,
    waiting_since: Option<Instant>,
}

impl Goal<'_> {
    pub async fn judge(&mut self) -> Result<Decision> {
        let turn = self.recorder.progress().turn;
        let round = self.checks.regular_round(&self.basis).await?;
        let files = self.byproducts.mark_of_work(&round.before, self.basis.files.files());
        let mut hearing = Hearing { turn, files, watch: Watch::new(Arc::clone(&round.before)), waiting_since: None };
        self.take_in(&mut hearing, round, turn > 0)?;
        let judgement = self.ask(&hearing).await?;
        let ruled = self.weigh(&mut hearing, judgement).await?;
        self.note_changes(&hearing.watch.latest)?;
        self.last_seen = Some(hearing.watch.latest);
        self.recorder.record(Event::Verdict { turn, ruled })?;
        Ok(self.decision())
    }

    fn note_changes(&self, files: &Snapshot) -> Result<()> {
        let mut changes = files.changes_since(self.basis.files.files());
        changes.retain(|change| !self.byproducts.is_output(change.entry));
        let file = |change: &Change<'_>| ChangedFile {
            path: change.entry.path.to_string(),
            change: change.kind.verb().to_owned(),
        };
        let listed = Changed { total: changes.len(), files: changes.iter().take(MAX_LISTED_FILES).map(file).collect() };
        let is_news = listed != self.recorder.progress().changed;
        if is_news { self.recorder.record(Event::FilesChanged(listed)) } else { Ok(()) }
    }

    async fn ask(&self, hearing: &Hearing) -> Result<Judgement> {
        let mut changes = Changes::default();
        if self.evaluator.is_model() {
            let (workspace, basis) = (Arc::clone(&self.host.workspace), Arc::clone(&self.basis));
            let (current, previous) = (Arc::clone(&hearing.watch.latest), self.last_seen.clone());
            let secrets = Arc::clone(&self.host.secrets);
            changes =
                blocking(move || basis.files.describe_changes(&workspace, &current, previous.as_ref(), &secrets)).await;
        }
        let progress = self.recorder.progress().clone();
        let evidence = Evidence {
            progress: &progress,
            elapsed: self.recorder.elapsed(),
            abouts: &self.checks.abouts(),
            changes: &changes,
        };
        self.evaluator.judge(&evidence, |event| self.recorder.report(event)).await
    }

    async fn weigh(&mut self, hearing: &mut Hearing, mut judgement: Judgement) -> Result<Ruled> {
        let limits = self.plan.limits();
        let (verdict, reason) = loop {
            let ruling = rule(&judgement, &self.recorder.progress().checks, &limits);
            match ruling {
                Ruling::Overruled(reason) => break (Verdict::NotMet, reason),
                Ruling::RunFinalChecks => {
                    let evidence_only = self.names(|result| result.status == Status::Skipped && !result.required);
                    self.run_again(hearing, |result| result.status == Status::Skipped).await?;
                    // No rule weighs such a check, so the evaluator must see how it came out.
                    if !self
                        .names(|result| evidence_only.contains(&result.name) && result.status != Status::Pass)
                        .is_empty()
                    {
                        judgement = self.ask(hearing).await?;
                    }
                }
                Ruling::Wait => {
                    if let Some(reason) = self.poll(hearing, limits.max_wait).await? {
                        break (Verdict::Blocked, reason);
                    }
                }
                Ruling::Stands if judgement.verdict != Verdict::Met => {
                    break (judgement.verdict, judgement.reason.clone());
                }
                Ruling::Stands => {
                    if std::mem::take(&mut hearing.watch.forgave) {
                        tokio::time::sleep(STILLNESS).await;
                    }
                    hearing.watch.see(self.checks.snapshot(&self.basis).await?);
                    if hearing.watch.disturbed.is_empty() {
                        break (Verdict::Met, judgement.reason.clone());
                    } else if hearing.watch.restarts == RECHECKS {
                        let paths = hearing.watch.disturbed.iter().take(5).cloned().collect::<Vec<_>>().join(", ");
                        let what = format!("Files kept changing while they were being checked: {paths}.");
                        break (Verdict::NotMet, format!("{what} Stop whatever writes them."));
                    } else if self.check_again(hearing).await? {
                        judgement = self.ask(hearing).await?;
                    }
                }
            }
        };
        let overruled = self.evaluator.is_model() && judgement.verdict == Verdict::Met && verdict == Verdict::NotMet;
        Ok(Ruled { verdict, reason, parts: judgement.parts, overruled, files: hearing.files })
    }

    /// Starts the checks afresh. True if the evaluator must look again as well.
    async fn check_again(&mut self, hearing: &mut Hearing) -> Result<bool> {
        let round = self.checks.regular_round(&self.basis).await?;
        let edited = hearing.watch.restart(Arc::clone(&round.before));
        self.take_in(hearing, round, false)?;
        Ok(edited)
    }

    /// Waits, and runs the pending checks again. Gives the reason for `blocked` once `max_wait` is over.
    async fn poll(&mut self, hearing: &mut Hearing, max_wait: Option<Duration>) -> Result<Option<String>> {
        let pending = |result: &CheckResult| result.required && result.status == Status::Pending;
        let names = self.names(pending).join(", ");
        if hearing.waiting_since.is_none() {
            self.recorder.record(Event::Notice { text: format!("Waiting for {names}.") })?;
        }
        let waited = hearing.waiting_since.get_or_insert_with(Instant::now).elapsed();
        let left = max_wait.map_or(Duration::MAX, |max| max.saturating_sub(waited));
        if left.is_zero() {
            let max = format_duration(max_wait.unwrap_or_default());
            return Ok(Some(format!(
                "Still pending after {max} (--max-wait): {names}. Run `goalpost resume` when that has finished."
            )));
        }
        // Each wait is half of all those before it, so an answer is never noticed very late.
        tokio::time::sleep((waited / 2).clamp(FIRST_POLL, SLOWEST_POLL).min(left)).await;
        self.run_again(hearing, pending).await.map(|()| None)
    }

    fn names(&self, wanted: impl Fn(&CheckResult) -> bool) -> Vec<String> {
        self.recorder
            .progress()
            .checks
            .iter()
            .filter(|result| wanted(result))
            .map(|result| result.name.clone())
            .collect()
    }

    async fn run_again(&mut self, hearing: &mut Hearing, wanted: impl Fn(&CheckResult) -> bool) -> Result<()> {
        let names = self.names(wanted);
        let round = self.checks.round(&self.basis, |plan| names.contains(&plan.name)).await?;
        self.take_in(hearing, round, false)
    }

    /// Records a round's results: all of them, or only those that say something new.
    fn take_in(&mut self, hearing: &mut Hearing, round: Round, all: bool) -> Result<()> {
        hearing.watch.see_round(&round, &self.byproducts);
        self.byproducts.learn(&round)?;
        for result in round.results {
            let says_the_same = |known: &CheckResult| {
                known.name == result.name && Mark::of_checks([known]) == Mark::of_checks([&result])
            };
            if all || !self.recorder.progress().checks.iter().any(says_the_same) {
                self.recorder.record(Event::CheckResult { turn: hearing.turn, result })?;
            }
        }
        Ok(())
    }
}
