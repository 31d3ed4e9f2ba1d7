//! Judges a goal's turn: performs each step that the [`Judge`] asks for, and records the outcome.

mod best;

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Keeper;
use super::models::Subject;
use super::{HookDeadline, Models, OwnFiles, Recorder, UnfinishedWork, changed_files};
use crate::checks::{Baseline, CheckDescriptions, CheckPlan, Checks, Round, save_byproducts};
use crate::goal::{
    Byproducts, CheckResult, EarlierTurns, EvaluatorVerdict, Event, Files, Fingerprint, Input,
    Judge, JudgePlan, Purpose, Step, Verdict, VerdictSource,
};
use crate::plan::Plan;
use crate::process::{Reaper, within};
use crate::store::GoalDir;
use crate::workspace::Snapshot;

/// How much longer than twice its usual time a round may take while the worker is suspended.
const SUSPENSION_MARGIN: Duration = Duration::from_secs(2);

pub struct TurnJudge {
    checks: Checks,
    models: Models,
    baseline: Arc<Baseline>,
    byproducts: Byproducts,
    own_files: Rc<OwnFiles>,
    folder: GoalDir,
    /// A review must end before the hook that asks for it is killed.
    pub(super) deadline: Option<HookDeadline>,
    /// The files as the checks last saw them, if they have run in this process.
    last_files: Option<Arc<Snapshot>>,
    /// The last results, unmasked. They only tell whether a later result says anything new.
    last_results: Option<Vec<CheckResult>>,
    /// This is `None` under `hook --checks-only`, whose goals no command can name.
    pub(super) keeper: Option<Keeper>,
}

/// What the rounds of one judging need to know of each other.
#[derive(Default)]
struct Rounds {
    has_announced_wait: bool,
    longest: Duration,
}

impl TurnJudge {
    pub fn new(
        checks: Checks,
        models: Models,
        baseline: Arc<Baseline>,
        byproducts: Byproducts,
        own_files: Rc<OwnFiles>,
        folder: GoalDir,
    ) -> Self {
        Self {
            checks,
            models,
            deadline: None,
            baseline,
            byproducts,
            own_files,
            folder,
            last_files: None,
            last_results: None,
            keeper: None,
        }
    }

    pub fn with_keeper(self, keeper: Option<Keeper>) -> Self {
        Self { keeper, ..self }
    }

    /// Records the `results` of a new goal's first round, which saw these `files`.
    pub fn record_first_results(
        &mut self,
        recorder: &Recorder,
        results: &[CheckResult],
        files: &Arc<Snapshot>,
    ) -> Result<()> {
        self.last_files = Some(Arc::clone(files));
        self.last_results = Some(results.to_vec());
        record_results(recorder, 0, results)?;
        self.set_reference(results, files, recorder)
    }

    /// Records the list of changed files, if it differs from the last one.
    pub fn record_changed_files(&self, recorder: &Recorder) -> Result<()> {
        let Some(files) = &self.last_files else {
            return Ok(());
        };
        let summary = changed_files::summarize(
            &self.checks.workspace,
            &self.baseline.files,
            files,
            &self.byproducts,
        );
        if summary == recorder.state().display.changed {
            return Ok(());
        }
        recorder.record(Event::FilesChanged(summary))
    }

    /// Looks at the files of a resumed goal, so that the next turn's changes can be told apart.
    pub(super) async fn ensure_files_seen(&mut self, recorder: &Recorder) -> Result<()> {
        if self.last_files.is_some() {
            return Ok(());
        }
        let mut files = self.checks.snapshot(&self.baseline).await?;
        if let Some(keeper) = &mut self.keeper {
            keeper.resume(&files, &self.byproducts, recorder)?;
        }
        if recorder.state().progress.settings.objective.is_some() {
            let round = self
                .checks
                .round(&self.baseline, &self.checks.names())
                .await?;
            files = Arc::clone(round.files());
            let results: Vec<_> = round.results().cloned().collect();
            self.set_reference(&results, &files, recorder)?;
        }
        self.last_files = Some(files);
        Ok(())
    }

    /// The paths that differed from the baseline when the files were last seen.
    pub(super) fn changed_paths(&self) -> Vec<Arc<str>> {
        let Some(files) = &self.last_files else {
            return Vec::new();
        };
        let changes = files.differences_from(self.baseline.files.files());
        changes.into_iter().map(|change| change.path).collect()
    }

    pub(super) fn check_descriptions(&self) -> CheckDescriptions {
        self.checks.descriptions()
    }

    pub(super) fn save_unfinished_work(&self) -> Result<()> {
        UnfinishedWork::save(
            &self.checks.workspace,
            &self.folder,
            &self.baseline.files,
            &self.byproducts,
        )
    }

    /// Ends with a verdict in the journal. After `met`, everything that the worker started is left
    /// suspended, so that the files stay as they were judged.
    pub(super) async fn judge(&mut self, plan: &Plan, recorder: &Recorder) -> Result<()> {
        self.own_files.refresh(Some(&self.folder));
        let started = Instant::now();
        let turn = recorder.state().progress.turn.number;
        let last_results = self
            .last_results
            .get_or_insert_with(|| recorder.state().progress.checks.clone());
        let judge_plan = judge_plan(plan, &self.models, recorder, last_results);
        let baseline_files = Arc::clone(self.baseline.files.files());
        let (mut judge, mut step) =
            Judge::start(judge_plan, baseline_files, self.byproducts.clone());

        if turn > 0 {
            // With nothing to compare them with, all of a turn's first results are recorded.
            self.last_results = None;
        }
        let mut rounds = Rounds::default();
        let verdict = loop {
            let input = match step {
                Step::Measure {
                    checks,
                    delay,
                    purpose,
                } => {
                    rounds.announce(&purpose, &checks, recorder)?;
                    let round = match purpose {
                        Purpose::Recheck { suspend: true, .. } => {
                            self.measure_suspended(plan, &checks, &rounds).await?
                        }
                        _ => self.measure(&checks, delay, &mut rounds).await?,
                    };
                    Input::Measured(
                        self.keep_best(round, &checks, &mut rounds, recorder)
                            .await?,
                    )
                }
                Step::Evaluate => Input::Judged(
                    self.models
                        .evaluate(self.subject(judge.files(), recorder))
                        .await?,
                ),
                Step::Review(verdict) => {
                    let subject = self.subject(judge.files(), recorder);
                    Input::Reviewed(
                        Box::pin(self.models.review(subject, &verdict, self.deadline)).await?,
                    )
                }
                Step::Snapshot { delay } => {
                    wait(delay).await;
                    self.reaper().suspend();
                    Input::Files(self.checks.snapshot(&self.baseline).await?)
                }
                Step::Done(verdict) => break verdict,
            };
            step = judge.feed(input, started.elapsed());
            self.save_byproducts_if_changed(judge.byproducts())?;
            self.record_new_results(recorder, turn, judge.results())?;
        };

        if verdict.verdict != Verdict::Met {
            self.reaper().resume();
        }
        self.last_files = Some(Arc::clone(judge.files()));
        self.record_changed_files(recorder)?;
        if let Some(keeper) = &mut self.keeper {
            keeper.save(judge.files(), &self.byproducts, recorder)?;
        }
        let elapsed_ms = started.elapsed().as_millis();
        tracing::debug!(turn, verdict = %verdict.verdict, elapsed_ms, "turn judged");
        recorder.record(Event::Verdict { turn, verdict })
    }

    fn reaper(&self) -> &Reaper {
        &self.checks.launcher.reaper
    }

    async fn measure(
        &self,
        names: &[String],
        delay: Duration,
        rounds: &mut Rounds,
    ) -> Result<Round> {
        self.reaper().resume();
        wait(delay).await;
        let started = Instant::now();
        let round = self.checks.round(&self.baseline, names).await?;
        rounds.longest = rounds.longest.max(started.elapsed());
        Ok(round)
    }

    /// Measures with the worker's processes suspended. A round that takes far longer than usual may
    /// be waiting for one of them, such as a server, so they are then allowed to run again.
    async fn measure_suspended(
        &self,
        plan: &Plan,
        names: &[String],
        rounds: &Rounds,
    ) -> Result<Round> {
        let had_suspended = self.reaper().suspend();
        let timeout = had_suspended.then_some(2 * rounds.longest + SUSPENSION_MARGIN);
        let mut round = std::pin::pin!(self.checks.round(&self.baseline, names));
        if let Some(round) = within(timeout, &mut round).await {
            // An agent that calls a hook is not goalpost's child, so it has not been suspended.
            let is_exclusive = plan.mode().worker().is_some();
            return Ok(Round {
                is_exclusive,
                had_suspended,
                ..round?
            });
        }
        self.reaper().resume();
        Ok(Round {
            had_suspended,
            ..round.await?
        })
    }

    /// The worker's processes may run while a model is asked, as the files are looked at
    /// afterwards.
    fn subject<'a>(&'a self, files: &'a Arc<Snapshot>, recorder: &'a Recorder) -> Subject<'a> {
        self.reaper().resume();
        Subject {
            checks: &self.checks,
            baseline: &self.baseline,
            files,
            previous: self.last_files.clone(),
            recorder,
            folder: &self.folder,
        }
    }

    fn save_byproducts_if_changed(&mut self, byproducts: &Byproducts) -> Result<()> {
        if *byproducts == self.byproducts {
            return Ok(());
        }
        self.byproducts.clone_from(byproducts);
        save_byproducts(&self.folder, byproducts)
    }

    fn record_new_results(
        &mut self,
        recorder: &Recorder,
        turn: u32,
        results: &[CheckResult],
    ) -> Result<()> {
        let earlier = self
            .last_results
            .replace(results.to_vec())
            .unwrap_or_default();
        let is_new = |result: &&CheckResult| {
            let earlier = earlier.iter().find(|earlier| earlier.name == result.name);
            !earlier.is_some_and(|earlier| says_the_same(earlier, result))
        };
        record_results(recorder, turn, results.iter().filter(is_new))
    }
}

impl Rounds {
    fn announce(
        &mut self,
        purpose: &Purpose,
        checks: &[String],
        recorder: &Recorder,
    ) -> Result<()> {
        match purpose {
            Purpose::Poll if !self.has_announced_wait => {
                self.has_announced_wait = true;
                recorder.notice(format!("Waiting for {}.", checks.join(", ")))
            }
            Purpose::Recheck { paths, .. } => recorder.notice(recheck_notice(paths)),
            _ => Ok(()),
        }
    }
}

fn judge_plan(
    plan: &Plan,
    models: &Models,
    recorder: &Recorder,
    last_results: &[CheckResult],
) -> JudgePlan {
    let seen = recorder
        .state()
        .progress
        .states_if_turn_seems_idle(plan.worker_reports_tools());
    JudgePlan {
        checks: plan
            .inputs()
            .active_checks()
            .map(CheckPlan::planned)
            .collect(),
        verdict_source: verdict_source(plan, models, recorder),
        has_reviewer: models.reviewer.is_some(),
        max_wait: plan.limits().max_wait,
        overrides_condition: plan.limits().overrides_condition,
        has_worker: true,
        earlier: seen.map(|seen| EarlierTurns {
            seen,
            results: last_results.to_vec(),
        }),
    }
}

/// A goal that only has a figure to improve, and no model to say when it is good enough, runs
/// until a limit.
fn verdict_source(plan: &Plan, models: &Models, recorder: &Recorder) -> VerdictSource {
    match models.evaluator.verdict_source(&recorder.last_reply()) {
        VerdictSource::Checks
            if plan.objective().is_some() && !plan.inputs().can_checks_decide() =>
        {
            VerdictSource::Given(EvaluatorVerdict {
                parts: Vec::new(),
                reason: "No check sets a target, so the search goes on until a limit.".to_owned(),
                verdict: Verdict::NotMet,
            })
        }
        source => source,
    }
}

fn record_results<'a>(
    recorder: &Recorder,
    turn: u32,
    results: impl IntoIterator<Item = &'a CheckResult>,
) -> Result<()> {
    for result in results {
        recorder.record(Event::CheckResult {
            turn,
            result: result.clone(),
        })?;
    }
    Ok(())
}

fn says_the_same(earlier: &CheckResult, result: &CheckResult) -> bool {
    let is_alike = || Fingerprint::of_checks([earlier]) == Fingerprint::of_checks([result]);
    earlier == result || (earlier.approval == result.approval && is_alike())
}

pub(super) fn recheck_notice(paths: &str) -> String {
    format!("Checking again, because these changed under the checks: {paths}.")
}

/// Tokio rounds even an empty sleep up to its next tick, and every turn would pay for that.
pub(super) async fn wait(delay: Duration) {
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
}
