//! The flags of `run`, `set`, `loop` and `resume`.

use std::io::Read;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::checks::CheckFlags;
use super::choices::{JudgingFlags, WorkerFlags};
use crate::app::{DraftRequest, GoalRequest, LoopRequest, ResumeRequest};
use crate::config::{Choices, parse_duration};
use crate::goal::{Condition, MAX_CHARACTERS};
use crate::plan::Repeat;
use crate::text::encoding::decode;

/// This is far more than the longest condition takes, in any encoding.
const MAX_STDIN_BYTES: usize = 1 << 20;
const HOOK_MAX_WAIT_HELP: &str =
    "Wait this long for background tasks, and for pending checks [default: 10m]";

#[derive(Args)]
struct GoalFlags {
    /// What "done" means, in any language; `-` reads it from stdin
    #[arg(required_unless_present = "goal", conflicts_with = "goal")]
    condition: Option<String>,
    /// Run a goal that goalpost.toml saves
    #[arg(long, value_name = "NAME")]
    goal: Option<String>,
    /// Judge the workspace first, and spend no turn if the goal already holds
    #[arg(long)]
    skip_if_met: bool,
    /// Stop a goal that is running without asking, and do not go on from an unfinished one's
    /// baseline
    #[arg(long)]
    replace: bool,
    /// Take the baseline's files from where HEAD branched off this git commit
    #[arg(long, value_name = "REV", help_heading = "Checks")]
    since: Option<String>,
    /// Let tests of this name or path change or go, in this goal alone
    #[arg(long, value_name = "GLOB", help_heading = "Checks")]
    allow_tests: Vec<String>,
    #[command(flatten)]
    checks: CheckFlags,
}

impl GoalFlags {
    fn read_condition(&self) -> Result<Option<Condition>> {
        self.condition.as_deref().map(read_condition).transpose()
    }

    fn into_request(self, condition: Option<Condition>, choices: Choices) -> GoalRequest {
        GoalRequest {
            condition,
            saved_goal: self.goal,
            skip_if_met: self.skip_if_met,
            replace: self.replace,
            since: self.since,
            allowed_tests: self.allow_tests,
            checks: self.checks.into(),
            choices,
        }
    }
}

#[derive(Args, Clone, Copy)]
pub struct PlaceFlags {
    /// Work in a copy of the workspace, and leave your files alone until `apply`
    #[arg(long)]
    pub worktree: bool,
    /// Run in the background
    #[arg(long)]
    pub detach: bool,
}

#[derive(Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub place: PlaceFlags,
    /// Give this worker a copy of its own, and let the first to meet the goal win; repeatable
    #[arg(long, value_name = "WORKER", conflicts_with = "worker")]
    pub race: Vec<String>,
    #[command(flatten)]
    goal: GoalFlags,
    #[command(flatten)]
    choices: WorkerFlags,
}

impl RunFlags {
    pub fn into_request(self) -> Result<GoalRequest> {
        let condition = self.goal.read_condition()?;
        Ok(self.goal.into_request(condition, self.choices.into()))
    }
}

#[derive(Args)]
#[command(mut_arg("turn_timeout", |flag| flag.hide(true)))]
#[command(mut_arg("max_cost", |flag| flag.hide(true)))]
#[command(mut_arg("max_wait", |flag| flag.help(HOOK_MAX_WAIT_HELP)))]
pub struct SetFlags {
    #[command(flatten)]
    goal: GoalFlags,
    #[command(flatten)]
    judging: JudgingFlags,
}

impl SetFlags {
    pub fn into_request(self) -> Result<GoalRequest> {
        let condition = self.goal.read_condition()?;
        Ok(self.with_condition(condition))
    }

    pub fn has_condition(&self) -> bool {
        self.goal.condition.is_some()
    }

    /// For a `condition` that was kept away from the parser.
    pub fn with_condition(self, condition: Option<Condition>) -> GoalRequest {
        self.goal.into_request(condition, self.judging.into())
    }
}

#[derive(Args)]
pub struct DraftFlags {
    /// What "done" means, in any language; `-` reads it from stdin
    condition: String,
    /// Who drafts: PROVIDER[:MODEL], claude[:MODEL] or codex[:MODEL] [default: as for `run`]
    #[arg(long)]
    reviewer: Option<String>,
    #[command(flatten)]
    checks: CheckFlags,
}

impl DraftFlags {
    pub fn into_request(self) -> Result<DraftRequest> {
        Ok(DraftRequest {
            condition: read_condition(&self.condition)?,
            reviewer: self.reviewer,
            checks: self.checks.into(),
        })
    }
}

#[derive(Args)]
pub struct LoopFlags {
    /// What to tell the worker each turn; `-` reads it from stdin
    prompt: String,
    /// Start a turn this often, and never while one is running [default: at once]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    every: Option<Duration>,
    /// End when this is the whole last line of the reply, and the required checks pass
    #[arg(long, value_name = "PHRASE")]
    until_says: Option<String>,
    #[command(flatten)]
    pub place: PlaceFlags,
    /// Stop a goal that is running, without asking
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    choices: WorkerFlags,
}

impl LoopFlags {
    pub fn into_request(self) -> Result<LoopRequest> {
        Ok(LoopRequest {
            prompt: read_condition(&self.prompt)?,
            repeat: Repeat {
                every: self.every,
                until_says: self.until_says.map(|phrase| phrase.trim().to_owned()),
            },
            replace: self.replace,
            checks: self.checks.into(),
            choices: self.choices.into(),
        })
    }
}

#[derive(Args)]
pub struct ResumeFlags {
    /// The goal's ID, or the start or the end of it [default: the latest]
    id: Option<String>,
    /// Run in the background
    #[arg(long)]
    pub detach: bool,
    /// Take up a corrected goalpost.toml
    #[arg(long)]
    reload: bool,
    /// Stop another goal that is running, without asking
    #[arg(long)]
    replace: bool,
    /// Let tests of this name or path change or go, in this goal alone
    #[arg(long, value_name = "GLOB", help_heading = "Checks")]
    allow_tests: Vec<String>,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    choices: WorkerFlags,
}

impl From<ResumeFlags> for ResumeRequest {
    fn from(flags: ResumeFlags) -> Self {
        Self {
            id: flags.id,
            reload: flags.reload,
            replace: flags.replace,
            allowed_tests: flags.allow_tests,
            checks: flags.checks.into(),
            choices: flags.choices.into(),
        }
    }
}

fn read_condition(argument: &str) -> Result<Condition> {
    if argument != "-" {
        return Condition::new(argument);
    }
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(MAX_STDIN_BYTES as u64)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() < MAX_STDIN_BYTES,
        "the condition on stdin is far longer than the limit of {MAX_CHARACTERS} characters"
    );
    Condition::new(&decode(&bytes))
}
