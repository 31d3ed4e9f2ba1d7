//! Asks the evaluator and the reviewer about a goal, and keeps what they were asked.

use std::sync::Arc;

use anyhow::Result;

use super::{GatheredEvidence, HookDeadline, Recorder};
use crate::checks::{Baseline, Checks};
use crate::evaluator::{Evaluator, Listener};
use crate::goal::{EvaluatorVerdict, Verdict, counted};
use crate::reviewer::{FileTools, ReviewRequest, Reviewer};
use crate::store::{Exchange, GoalDir};
use crate::workspace::{DiffLimits, Snapshot};

pub struct Models {
    pub evaluator: Evaluator,
    pub reviewer: Option<Reviewer>,
}

/// The goal, at the moment when a model is asked about it.
pub(super) struct Subject<'a> {
    pub checks: &'a Checks,
    pub baseline: &'a Baseline,
    pub files: &'a Arc<Snapshot>,
    /// The files from before the last turn.
    pub previous: Option<Arc<Snapshot>>,
    pub recorder: &'a Recorder,
    pub folder: &'a GoalDir,
}

/// The goal goes on if this fails, because no verdict depends on it.
pub fn keep_exchange(folder: &GoalDir, exchange: &Exchange) {
    if let Err(error) = folder.keep_exchange(exchange) {
        tracing::warn!("a request to a model was not kept: {error:#}");
    }
}

impl Subject<'_> {
    async fn gather(&self, limits: DiffLimits) -> GatheredEvidence {
        let goal = self.recorder.masked_state().clone();
        GatheredEvidence::new(
            self.checks,
            self.baseline,
            self.files,
            self.previous.clone(),
            limits,
            goal,
        )
        .await
    }
}

impl Models {
    /// Finds a key that cannot judge, before a turn is paid for.
    pub async fn ensure_access(&self) -> Result<()> {
        let evaluator = self
            .evaluator
            .model()
            .map(|model| ("evaluator", model.client()));
        let reviewer = self
            .reviewer
            .as_ref()
            .map(|reviewer| ("reviewer", reviewer.client()));
        let tries = evaluator
            .into_iter()
            .chain(reviewer)
            .map(|(role, client)| client.ensure_access(role));
        futures::future::try_join_all(tries).await.map(drop)
    }

    pub(super) async fn evaluate(&self, subject: Subject<'_>) -> Result<EvaluatorVerdict> {
        let model = self
            .evaluator
            .model()
            .expect("the judge asks only when there is a model");
        let Subject {
            recorder, folder, ..
        } = subject;
        let gathered = subject
            .gather(DiffLimits::for_request_of(model.max_bytes()))
            .await;
        let listener = Listener {
            event: &|event| recorder.report(event),
            exchange: &|exchange| keep_exchange(folder, exchange),
        };
        let (answer, unseen) = model
            .evaluate(&gathered.evidence(recorder.elapsed()), listener)
            .await?;
        if answer.verdict == Verdict::Met && unseen > 0 && self.reviewer.is_none() {
            recorder.notice(format!(
                "The evaluator had no room for the whole diff of {}. A --reviewer reads all of a change.",
                counted(unseen, "changed file")
            ))?;
        }
        Ok(answer)
    }

    pub(super) async fn review(
        &self,
        subject: Subject<'_>,
        verdict: &EvaluatorVerdict,
        deadline: Option<HookDeadline>,
    ) -> Result<EvaluatorVerdict> {
        let reviewer = self
            .reviewer
            .as_ref()
            .expect("the judge asks only when there is a reviewer");
        let Subject {
            recorder,
            folder,
            checks,
            ..
        } = subject;
        recorder.notice(format!("{} is reviewing the work.", reviewer.label()))?;
        let gathered = subject.gather(DiffLimits::REVIEW).await;
        let request = ReviewRequest {
            evidence: &gathered.evidence(recorder.elapsed()),
            verdict,
            tools: FileTools::new(checks, subject.baseline, subject.files),
            // The rest is for the last look at the files, and lets the reviewer's own error come
            // first.
            time_left: deadline.map(|deadline| deadline.left() * 9 / 10),
        };
        let listener = Listener {
            event: &|event| recorder.report(event),
            exchange: &|exchange| keep_exchange(folder, exchange),
        };
        reviewer.review(request, listener).await
    }
}
