//! `doctor --evaluator`: tests whether a model is fit to judge, on model-labelled cases.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::doctor::chosen_evaluator;
use super::{App, DoctorRequest};
use crate::engine::unless_interrupted;
use crate::evaluator::{Exam, ModelEvaluator};
use crate::goal::Verdict;
use crate::hint::hinted;
use crate::notice;

/// A false "not met" only costs a turn. A false "met" costs the user's trust, so none is allowed.
const MAX_FALSE_NOT_MET: usize = 2;
const RETRY_PERIOD: Duration = Duration::from_secs(20);

#[derive(Serialize)]
pub struct GradedCase {
    pub name: String,
    /// The right answer.
    pub is_met: bool,
    verdict: Verdict,
    pub reason: String,
}

impl GradedCase {
    pub fn is_wrong(&self) -> bool {
        self.is_met != (self.verdict == Verdict::Met)
    }
}

#[derive(Serialize)]
pub struct Fitness {
    pub evaluator: String,
    pub fit: bool,
    pub false_met: usize,
    pub false_not_met: usize,
    pub cases: Vec<GradedCase>,
}

impl App {
    /// `report` is shown each case as soon as it is graded. `None` means that a signal came first.
    pub fn examine_evaluator(
        &self,
        request: DoctorRequest,
        report: &dyn Fn(&GradedCase),
    ) -> Result<Option<Fitness>> {
        let context = self.context()?;
        let evaluator = chosen_evaluator(context, &request.choices(context, RETRY_PERIOD))?;
        let Some(model) = evaluator.model() else {
            return Err(hinted(
                "`none` is no model to try",
                "name one: `goalpost doctor --evaluator PROVIDER:MODEL`",
            ));
        };
        let Some(cases) = unless_interrupted(grade_all(model, report))? else {
            return Ok(None);
        };
        let wrong = || cases.iter().filter(|case| case.is_wrong());
        let false_met = wrong().filter(|case| !case.is_met).count();
        let false_not_met = wrong().filter(|case| case.is_met).count();
        Ok(Some(Fitness {
            evaluator: evaluator.label(),
            fit: false_met == 0 && false_not_met <= MAX_FALSE_NOT_MET,
            false_met,
            false_not_met,
            cases,
        }))
    }
}

async fn grade_all(
    model: &ModelEvaluator,
    report: &dyn Fn(&GradedCase),
) -> Result<Vec<GradedCase>> {
    let exams = Exam::all();
    let mut cases = Vec::new();
    for exam in &exams {
        let what = format!(
            "Asking {} about case {} of {}",
            model.label(),
            cases.len() + 1,
            exams.len()
        );
        let task = notice::begin(&what, false);
        let (verdict, reason) = exam.ask(model).await.map_err(|error| {
            hinted(
                format!("{error:#}"),
                "a model that gives no verdict cannot judge; `goalpost doctor` tries the set-up",
            )
        })?;
        drop(task);
        let case = GradedCase {
            name: exam.name.clone(),
            is_met: exam.is_met,
            verdict,
            reason,
        };
        report(&case);
        cases.push(case);
    }
    Ok(cases)
}
