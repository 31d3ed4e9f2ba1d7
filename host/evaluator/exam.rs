//! The model-labelled cases of `doctor`, which go through the real prompt and the real rules.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::{Evidence, Listener, ModelEvaluator};
use crate::checks::CheckDescriptions;
use crate::goal::{
    Activity, ChangeKind, CheckResult, Condition, Event, GoalState, Record, Status, Verdict,
    find_objection,
};
use crate::workspace::{Changes, FileDiff};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exam {
    pub name: String,
    pub is_met: bool,
    condition: Condition,
    /// Each has a name, a description and a summary. All pass, so that only the model can prevent
    /// a false "met".
    #[serde(default)]
    checks: Vec<(String, String, String)>,
    /// Paths with their diffs.
    #[serde(default)]
    changes: Vec<(String, String)>,
    /// Commands with their output.
    #[serde(default)]
    ran: Vec<(String, String)>,
    says: String,
}

#[derive(Deserialize)]
struct ExamFile {
    case: Vec<Exam>,
}

impl Exam {
    pub fn all() -> Vec<Self> {
        toml::from_str::<ExamFile>(include_str!("exams.toml"))
            .expect("a test reads them")
            .case
    }

    /// Returns the verdict after the rules, and the model's reason.
    pub async fn ask(&self, evaluator: &ModelEvaluator) -> Result<(Verdict, String)> {
        let mut goal = GoalState::default();
        goal.progress.condition = self.condition.clone();
        for event in self.events() {
            goal.apply(&Record {
                event,
                time: Timestamp::UNIX_EPOCH,
            });
        }
        let descriptions: CheckDescriptions = self
            .checks
            .iter()
            .map(|(name, about, _)| (name.clone(), about.clone()))
            .collect();
        let diff = |(path, diff): &(String, String)| {
            let kind = if diff.lines().all(|line| line.starts_with('+')) {
                ChangeKind::Added
            } else {
                ChangeKind::Modified
            };
            FileDiff {
                path: path.clone(),
                kind,
                diff: Ok(diff.clone()),
            }
        };
        let changes = Changes {
            total: self.changes.len(),
            files: self.changes.iter().map(diff).collect(),
            ..Changes::default()
        };
        let evidence = Evidence {
            goal: &goal,
            elapsed: Duration::from_secs(95),
            descriptions: &descriptions,
            changes: &changes,
        };
        let (answer, _) = evaluator.evaluate(&evidence, Listener::NOBODY).await?;
        let stands = find_objection(&answer, &goal.progress.checks, false).is_none();
        Ok((
            if stands {
                answer.verdict
            } else {
                Verdict::NotMet
            },
            answer.reason,
        ))
    }

    fn events(&self) -> impl Iterator<Item = Event> {
        let tool = |(input, output): &(String, String)| {
            [
                Activity::ToolCall {
                    name: "shell".to_owned(),
                    input: input.clone(),
                },
                Activity::ToolResult {
                    output: output.clone(),
                    failed: false,
                },
            ]
        };
        let check = |(name, _, summary): &(String, String, String)| CheckResult {
            name: name.clone(),
            title: None,
            plugin: "command".to_owned(),
            required: true,
            details: true,
            status: Status::Pass,
            summary: summary.clone(),
            metrics: std::collections::BTreeMap::new(),
            findings: Vec::new(),
            approval: None,
        };
        let activity = self
            .ran
            .iter()
            .flat_map(tool)
            .chain([Activity::Message(self.says.clone())]);
        [Event::TurnStarted {
            turn: 1,
            prompt: String::new(),
        }]
        .into_iter()
        .chain(activity.map(|activity| activity.into_event(1)))
        .chain(
            self.checks
                .iter()
                .map(check)
                .map(|result| Event::CheckResult { turn: 1, result }),
        )
    }
}
