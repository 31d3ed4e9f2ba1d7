//! Performs the steps that [`Judge`] asks for: for a goal's turn, and for a single `check`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::Goal;
use crate::agents::WorkerSpec;
use crate::checks::{Baseline, Checks, Round, save_byproducts};
use crate::evaluator::Evidence;
use crate::goal::{
    Arbiter, Byproducts, Changed, ChangedFile, CheckResult, Decision, EarlierTurns,
    EvaluatorVerdict, Event, FileChange, Files, Fingerprint, HOOK_WORKER, HostVerdict, Input,
    JudgePlan, PlannedCheck, Purpose, Step, Verdict,
};
use crate::process::{blocking, within};
use crate::workspace::Snapshot;

const MAX_LISTED_FILES: usize = 200;
const MAX_IGNORED_PATHS: usize = 20;
const SUSPENSION_MARGIN: Duration = Duration::from_secs(2);

type Judge = crate::goal::Judge<Arc<Snapshot>>;

/// Tokio rounds every sleep up to its next tick, which a turn should not pay for.
async fn wait(delay: Duration) {
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
}

/// Judges the workspace by `planned` alone, and waits for nothing that is pending.
pub async fn check_once(
    checks: &Checks,
    planned: Vec<PlannedCheck>,
    baseline: &Arc<Baseline>,
    byproducts: Byproducts,
) -> Result<(Vec<CheckResult>, HostVerdict)> {
    let plan = JudgePlan {
        checks: planned,
        arbiter: Arbiter::Checks,
        max_wait: Some(Duration::ZERO),
        overrides_condition: false,
        has_worker: false,
        earlier: None,
    };
    let started = Instant::now();
    let (mut judge, mut step) = Judge::start(plan, Arc::clone(baseline.files.files()), byproducts);
    loop {
        let input = match step {
            Step::Measure {
                checks: names,
                purpose,
                ..
            } => {
                let _task = match purpose {
                    Purpose::Recheck { paths, .. } => {
                        Some(crate::notice::begin(&rechecking(&paths), true))
                    }
                    _ => None,
                };
                Input::Measured(Round {
                    is_alone: true,
                    ..checks.round(baseline, &names).await?
                })
            }
            Step::LastLook { delay } => {
                wait(delay).await;
                Input::Files(checks.snapshot(baseline).await?)
            }
            Step::Evaluate => bail!("`check` has no evaluator to ask"),
            Step::Done(ruled) => return Ok((judge.results().to_vec(), ruled)),
        };
        step = judge.feed(input, started.elapsed());
    }
}

fn rechecking(paths: &str) -> String {
    format!("Checking again, because these changed under the checks: {paths}.")
}

impl Goal<'_> {
    /// When the verdict is `met`, all that the worker started is left suspended, so the files stay as they were judged.
    pub async fn judge(&mut self) -> Result<Decision> {
        self.host.disregard_own_output(Some(&self.folder));
        let turn = self.recorder.progress().turn;
        let started = Instant::now();
        let baseline = Arc::clone(self.baseline.files.files());
        let (mut judge, mut step) =
            Judge::start(self.judge_plan(), baseline, self.byproducts.clone());
        let mut is_waiting = false;
        let mut longest_round = Duration::ZERO;
        // A turn's first results are all recorded, and later ones only if they say something new.
        let mut records_all = turn > 0;
        let ruled = loop {
            let input = match step {
                Step::Measure {
                    checks,
                    delay,
                    purpose,
                } => {
                    match purpose {
                        Purpose::Poll if !is_waiting => {
                            self.notice(format!("Waiting for {}.", checks.join(", ")))?
                        }
                        Purpose::Recheck { ref paths, .. } => self.notice(rechecking(paths))?,
                        _ => {}
                    }
                    is_waiting |= purpose == Purpose::Poll;
                    if matches!(purpose, Purpose::Recheck { suspend: true, .. }) {
                        Input::Measured(self.round_alone(&checks, longest_round).await?)
                    } else {
                        self.host.release_children();
                        wait(delay).await;
                        let round_started = Instant::now();
                        let round = self.checks.round(&self.baseline, &checks).await?;
                        longest_round = longest_round.max(round_started.elapsed());
                        Input::Measured(round)
                    }
                }
                Step::Evaluate => Input::Judged(self.ask(judge.files()).await?),
                Step::LastLook { delay } => {
                    wait(delay).await;
                    self.host.suspend_children();
                    Input::Files(self.checks.snapshot(&self.baseline).await?)
                }
                Step::Done(ruled) => break ruled,
            };
            step = judge.feed(input, started.elapsed());
            self.keep_byproducts(judge.byproducts())?;
            self.record_results(turn, judge.results(), std::mem::take(&mut records_all))?;
        };
        if ruled.verdict != Verdict::Met {
            self.host.release_children();
        }
        self.last_seen = Some(Arc::clone(judge.files()));
        self.record_changes(judge.files())?;
        self.recorder.record(Event::Verdict { turn, ruled })?;
        Ok(self.decision())
    }

    /// Measures with the worker suspended. A round that takes far longer than `usual` may be waiting for one of the
    /// worker's processes, so they are then let go on.
    async fn round_alone(&self, checks: &[String], usual: Duration) -> Result<Round> {
        let had_suspended = self.host.suspend_children();
        let mut round = std::pin::pin!(self.checks.round(&self.baseline, checks));
        if let Some(round) = within(
            had_suspended.then_some(2 * usual + SUSPENSION_MARGIN),
            &mut round,
        )
        .await
        {
            // The agent that calls a hook is not goalpost's to suspend.
            return Ok(Round {
                is_alone: self.plan.worker() != HOOK_WORKER,
                had_suspended,
                ..round?
            });
        }
        self.host.release_children();
        Ok(Round {
            had_suspended,
            ..round.await?
        })
    }

    fn judge_plan(&self) -> JudgePlan {
        let limits = self.plan.limits();
        let reports_tools = WorkerSpec::parse(self.plan.worker())
            .map_or(true, |worker| worker.reports_tool_calls());
        let seen = self.recorder.progress().seen_if_in_doubt(reports_tools);
        JudgePlan {
            checks: self.plan.planned_checks(),
            arbiter: self.evaluator.arbiter(&self.recorder.last_reply()),
            max_wait: limits.max_wait,
            overrides_condition: limits.overrides_condition,
            has_worker: true,
            earlier: seen.map(|seen| EarlierTurns {
                seen,
                results: self.last_results.clone(),
            }),
        }
    }

    pub(super) fn notice(&self, text: String) -> Result<()> {
        self.recorder.record(Event::Notice { text })
    }

    pub(super) fn keep_byproducts(&mut self, byproducts: &Byproducts) -> Result<()> {
        if *byproducts != self.byproducts {
            self.byproducts.clone_from(byproducts);
            save_byproducts(&self.folder, byproducts)?;
        }
        Ok(())
    }

    fn record_results(&mut self, turn: u32, results: &[CheckResult], all: bool) -> Result<()> {
        for result in results {
            let known = self
                .last_results
                .iter()
                .find(|known| known.name == result.name);
            let says_the_same = |known| {
                known == result
                    || Fingerprint::of_checks([known]) == Fingerprint::of_checks([result])
            };
            if all || !known.is_some_and(says_the_same) {
                self.recorder.record(Event::CheckResult {
                    turn,
                    result: result.clone(),
                })?;
            }
        }
        self.last_results = results.to_vec();
        Ok(())
    }

    pub(super) fn record_changes(&self, files: &Arc<Snapshot>) -> Result<()> {
        let mut changes = files.differences_from(self.baseline.files.files());
        changes.retain(|change| !self.byproducts.is_output(change));
        let file = |change: &FileChange| ChangedFile {
            path: change.path.to_string(),
            change: change.kind(),
        };
        let mut ignored = self.baseline.files.unseen_work(&self.host.workspace, files);
        if let more @ 1.. = ignored.len().saturating_sub(MAX_IGNORED_PATHS) {
            ignored.splice(MAX_IGNORED_PATHS.., [format!("[cut: {more} more]")]);
        }
        let listed = Changed {
            total: changes.len(),
            files: changes.iter().take(MAX_LISTED_FILES).map(file).collect(),
            ignored,
        };
        let is_news = listed != self.recorder.progress().changed;
        if is_news {
            self.recorder.record(Event::FilesChanged(listed))
        } else {
            Ok(())
        }
    }

    /// The request is an exit, so all of it is masked.
    async fn ask(&self, files: &Arc<Snapshot>) -> Result<EvaluatorVerdict> {
        self.host.release_children();
        let (workspace, secrets) = (
            Arc::clone(&self.host.workspace),
            self.host.location.secrets(),
        );
        let (baseline, files, previous) = (
            Arc::clone(&self.baseline),
            Arc::clone(files),
            self.last_seen.clone(),
        );
        let mut descriptions = self.checks.descriptions();
        for about in descriptions.values_mut() {
            secrets.mask_in_place(about);
        }
        let changes = blocking(move || {
            baseline
                .files
                .describe_changes(&workspace, &files, previous.as_ref(), &secrets)
        })
        .await;
        let progress = self.recorder.masked_progress();
        let evidence = Evidence {
            progress: &progress,
            elapsed: self.recorder.elapsed(),
            descriptions: &descriptions,
            changes: &changes,
        };
        self.evaluator
            .judge(&evidence, |event| self.recorder.report(event))
            .await
    }
}
