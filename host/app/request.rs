//! What a front door asks for, when it sets, resumes or checks a goal.

use serde::{Deserialize, Serialize};

use crate::config::Choices;
use crate::goal::Condition;
use crate::plan::{Repeat, Selection};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GoalRequest {
    /// Without one, the condition is the saved goal's.
    pub condition: Option<Condition>,
    pub saved_goal: Option<String>,
    pub skip_if_met: bool,
    /// Stop a running goal without asking, and do not inherit an unfinished one's baseline.
    pub replace: bool,
    pub since: Option<String>,
    pub allowed_tests: Vec<String>,
    pub checks: CheckOptions,
    pub choices: Choices,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LoopRequest {
    pub prompt: Condition,
    pub repeat: Repeat,
    pub replace: bool,
    pub checks: CheckOptions,
    pub choices: Choices,
}

impl LoopRequest {
    /// With no phrase and no objective, only a limit ends the loop, so no check could matter.
    pub(super) fn needs_checks(&self) -> bool {
        self.repeat.until_says.is_some() || self.choices.objective.is_some()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ResumeRequest {
    /// A goal's ID, or the start or the end of one. Without it, the latest goal is resumed.
    pub id: Option<String>,
    pub reload: bool,
    pub replace: bool,
    pub allowed_tests: Vec<String>,
    pub checks: CheckOptions,
    pub choices: Choices,
}

#[derive(Default)]
pub struct CheckRequest {
    /// With no names, every check runs.
    pub names: Vec<String>,
    pub saved_goal: Option<String>,
    pub since: Option<String>,
    pub checks: CheckOptions,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CheckOptions {
    pub commands: Vec<String>,
    pub waived: Vec<String>,
    pub policies: Vec<String>,
    /// The workspace's checks are approved for this invocation only.
    pub trust: bool,
}

impl CheckOptions {
    pub(super) fn add_to(&self, mut selection: Selection) -> Selection {
        add_missing(&mut selection.commands, &self.commands);
        add_missing(&mut selection.waived, &self.waived);
        add_missing(&mut selection.policies, &self.policies);
        selection
    }
}

fn add_missing(list: &mut Vec<String>, more: &[String]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
