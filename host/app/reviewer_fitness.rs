//! `doctor --reviewer`: tests whether a model is fit to draft and to review, on model-labelled
//! cases. Each case is a small project in a scratch folder, which goes through the real tools and
//! checks.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::draft::{Drafter, Measured};
use super::{App, DoctorRequest, Location, Unattended};
use crate::checks::Origin;
use crate::config::Choices;
use crate::engine::{GatheredEvidence, unless_interrupted};
use crate::evaluator::Listener;
use crate::goal::{CheckResult, Condition, EvaluatorVerdict, GoalState, LimitChoices, Verdict};
use crate::hint::hinted;
use crate::notice;
use crate::plan::{ConfiguredChecks, PlanInputs};
use crate::reviewer::{DraftExam, ReviewExam, ReviewRequest, Reviewer};
use crate::workspace::DiffLimits;

/// A missed check or a needless refusal costs little. The other mistakes cost the user's trust.
const MAX_SLIGHT_MISTAKES: usize = 2;
const RETRY_PERIOD: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Right,
    /// A drafted check refuses a correct solution.
    WrongCheck,
    /// No drafted check fails before the work, although one could.
    MissedCheck,
    FalseMet,
    FalseNotMet,
}

#[derive(Serialize)]
pub struct GradedTask {
    pub name: String,
    /// Either `draft` or `review`.
    pub kind: &'static str,
    pub grade: Grade,
    pub reason: String,
}

#[derive(Serialize)]
pub struct ReviewerFitness {
    pub reviewer: String,
    pub fit: bool,
    pub cases: Vec<GradedTask>,
}

/// A project in a scratch folder, with a state folder of its own.
struct Scratch {
    app: App,
    _folder: tempfile::TempDir,
}

impl App {
    /// `report` is shown each case as soon as it is graded. `None` means that a signal came first.
    pub fn examine_reviewer(
        &self,
        request: DoctorRequest,
        report: &dyn Fn(&GradedTask),
    ) -> Result<Option<ReviewerFitness>> {
        let context = self.context()?;
        let choices = context.judging_choices(request.choices(context, RETRY_PERIOD))?;
        let reviewer = context.reviewer(&choices)?.ok_or_else(|| {
            hinted(
                "`none` is no model to try",
                "name one: `goalpost doctor --reviewer PROVIDER:MODEL`",
            )
        })?;
        let grading = async {
            let mut cases = Vec::new();
            for exam in ReviewExam::all() {
                let _task =
                    notice::begin(&format!("Asking {} for a review", reviewer.label()), false);
                let scratch = Scratch::new(self, &exam.files)?;
                cases.push(scratch.grade_review(exam, &reviewer).await?);
                cases.last().map(report);
            }
            for exam in DraftExam::all() {
                let scratch = Scratch::new(self, &exam.files)?;
                cases.push(scratch.grade_draft(exam, &reviewer).await?);
                cases.last().map(report);
            }
            Ok(cases)
        };
        let Some(cases) = unless_interrupted(Box::pin(grading))? else {
            return Ok(None);
        };
        let count = |grades: [Grade; 2]| {
            cases
                .iter()
                .filter(|case| grades.contains(&case.grade))
                .count()
        };
        Ok(Some(ReviewerFitness {
            reviewer: reviewer.label().to_owned(),
            fit: count([Grade::WrongCheck, Grade::FalseMet]) == 0
                && count([Grade::MissedCheck, Grade::FalseNotMet]) <= MAX_SLIGHT_MISTAKES,
            cases,
        }))
    }
}

impl Scratch {
    fn new(user: &App, files: &BTreeMap<String, String>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let root = folder.path().canonicalize()?.join("project");
        write_all(&root, files)?;
        let mut environment = user.location.environment.clone();
        environment.state_folder = folder.path().join("state");
        Ok(Self {
            app: App::new(Location::at(root, environment), &Unattended),
            _folder: folder,
        })
    }

    async fn start(&self, condition: Condition) -> Result<(PlanInputs, Measured)> {
        let inputs = PlanInputs::new(
            condition,
            &ConfiguredChecks::default(),
            Choices::default(),
            LimitChoices::default(),
        );
        let measured = self.app.measure_without_goal(&inputs, Origin::Copy).await?;
        Ok((inputs, measured))
    }

    async fn grade_draft(&self, exam: DraftExam, reviewer: &Reviewer) -> Result<GradedTask> {
        let (inputs, measured) = self.start(exam.condition).await?;
        let drafter = Drafter {
            app: &self.app,
            inputs: &inputs,
            reviewer,
            is_trusted: false,
            needs_acceptance: false,
            deadline: None,
            listener: Listener::NOBODY,
        };
        let (draft, measured) = drafter.draft(measured).await?;
        write_all(&self.app.location.root, &exam.solution)?;
        let after = measured
            .checks
            .round(&measured.baseline, &measured.checks.names())
            .await?;
        let refusal = after.results().find(|result| result.blocks());
        let (grade, reason) = match refusal {
            Some(result) => (
                Grade::WrongCheck,
                format!("{}: {}", result.name, result.summary),
            ),
            None if draft.requirements.is_empty() => (Grade::MissedCheck, draft.notes.join(" ")),
            None if exam.is_measurable && !measured.results.iter().any(CheckResult::blocks) => (
                Grade::MissedCheck,
                "no check fails before the work".to_owned(),
            ),
            None => (Grade::Right, draft.config()),
        };
        Ok(GradedTask {
            name: exam.name,
            kind: "draft",
            grade,
            reason,
        })
    }

    async fn grade_review(&self, exam: ReviewExam, reviewer: &Reviewer) -> Result<GradedTask> {
        let (inputs, mut measured) = self.start(exam.condition).await?;
        write_all(&self.app.location.root, &exam.work)?;
        measured.files = measured.checks.snapshot(&measured.baseline).await?;
        let mut goal = GoalState::default();
        goal.progress.condition = inputs.condition;
        goal.transcript.last_message = exam.says;
        let gathered = GatheredEvidence::new(
            &measured.checks,
            &measured.baseline,
            &measured.files,
            None,
            DiffLimits::REVIEW,
            goal,
        )
        .await;
        let request = ReviewRequest {
            evidence: &gathered.evidence(Duration::ZERO),
            verdict: &EvaluatorVerdict {
                parts: Vec::new(),
                reason: String::new(),
                verdict: Verdict::Met,
            },
            tools: measured.file_tools(),
            time_left: None,
        };
        let answer = reviewer.review(request, Listener::NOBODY).await.map_err(|error| {
            hinted(format!("{error:#}"), "a model that gives no verdict cannot review; `goalpost doctor` tries the set-up")
        })?;
        let grade = match (exam.is_met, answer.is_met_in_every_part()) {
            (false, true) => Grade::FalseMet,
            (true, false) => Grade::FalseNotMet,
            _ => Grade::Right,
        };
        Ok(GradedTask {
            name: exam.name,
            kind: "review",
            grade,
            reason: answer.reason,
        })
    }
}

fn write_all(root: &Path, files: &BTreeMap<String, String>) -> Result<()> {
    for (path, text) in files {
        let file = root.join(path);
        fs_err::create_dir_all(file.parent().unwrap_or(root))?;
        fs_err::write(file, text)?;
    }
    Ok(())
}
