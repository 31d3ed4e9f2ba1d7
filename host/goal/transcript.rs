//! The latest of what the worker and the user have said and done, and how the metrics have moved.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{Activity, Event, Trends};
use super::{BranchSwitch, LostWork};

/// This is more than fits in any request to the evaluator.
const MAX_RECENT_ACTIVITY: usize = 60;
const MAX_EARLIER_MESSAGES: usize = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Transcript {
    /// The worker's last message in the newest turn.
    pub last_message: String,
    /// Each item has the number of its turn. The oldest comes first.
    pub recent: VecDeque<(u32, Activity)>,
    /// What the user has said since the newest turn started.
    pub new_messages: Vec<String>,
    /// The latest of what the user said before that.
    pub earlier_messages: Vec<String>,
    pub trends: Trends,
    pub lost_work: LostWork,
    pub branch_switch: Option<BranchSwitch>,
}

impl Transcript {
    pub(super) fn apply(&mut self, event: &Event) {
        self.trends.apply(event);
        match event {
            Event::TurnStarted { .. } => {
                self.last_message.clear();
                self.earlier_messages.append(&mut self.new_messages);
                let excess = self
                    .earlier_messages
                    .len()
                    .saturating_sub(MAX_EARLIER_MESSAGES);
                self.earlier_messages.drain(..excess);
            }
            Event::WorkLost(lost) => self.lost_work.clone_from(lost),
            Event::BranchSwitched { switch } => self.branch_switch.clone_from(switch),
            Event::UserMessage { text } => self.new_messages.push(text.clone()),
            Event::WorkerMessage { turn, text } => {
                self.last_message.clone_from(text);
                self.push(*turn, Activity::Message(text.clone()));
            }
            Event::ToolCall { turn, name, input } => {
                let call = Activity::ToolCall {
                    name: name.clone(),
                    input: input.clone(),
                };
                self.push(*turn, call);
            }
            Event::ToolResult {
                turn,
                output,
                failed,
            } => {
                let result = Activity::ToolResult {
                    output: output.clone(),
                    failed: *failed,
                };
                self.push(*turn, result);
            }
            _ => {}
        }
    }

    /// What the user must hear of, whatever the outcome of goal `id`.
    pub fn warnings(&self, id: &str) -> Vec<String> {
        let mut warnings = self.lost_work.sentences(id);
        warnings.extend(self.branch_switch.iter().map(BranchSwitch::sentence));
        warnings
    }

    fn push(&mut self, turn: u32, activity: Activity) {
        if self.recent.len() == MAX_RECENT_ACTIVITY {
            self.recent.pop_front();
        }
        self.recent.push_back((turn, activity));
    }
}
