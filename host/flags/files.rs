//! The flags of `diff`, `restore` and `apply`.

use clap::Args;

use crate::app::{ApplyRequest, RestoreRequest, Target};

#[derive(Args)]
pub struct GoalId {
    /// The goal's ID, or the start or the end of it [default: the latest]
    pub id: Option<String>,
}

#[derive(Args)]
pub struct DiffFlags {
    #[command(flatten)]
    pub goal: GoalId,
    /// Show only what this turn changed
    #[arg(long, value_name = "N")]
    pub turn: Option<u32>,
    /// Count the changed lines of each file
    #[arg(long)]
    pub stat: bool,
    /// Only these files or folders, from the workspace's root
    #[arg(last = true, value_name = "PATH")]
    pub paths: Vec<String>,
}

#[derive(Args)]
pub struct RestoreFlags {
    #[command(flatten)]
    goal: GoalId,
    /// Put the files back as this turn left them; 0 is the baseline
    #[arg(long, value_name = "N")]
    turn: Option<u32>,
    /// Put back files that were saved between turns, as by an earlier `restore`
    #[arg(long, value_name = "N", conflicts_with = "turn")]
    saved: Option<usize>,
    /// Only these files or folders, from the workspace's root
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
}

impl From<RestoreFlags> for RestoreRequest {
    fn from(flags: RestoreFlags) -> Self {
        Self {
            id: flags.goal.id,
            target: flags
                .turn
                .map(Target::Turn)
                .or(flags.saved.map(Target::Saved)),
            paths: flags.paths,
        }
    }
}

#[derive(Args)]
pub struct ApplyFlags {
    /// The goal's ID, or the start or the end of it [default: the one that is met, or has won]
    id: Option<String>,
    /// Commit the changes on a new branch, and leave your files as they are
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
}

impl From<ApplyFlags> for ApplyRequest {
    fn from(flags: ApplyFlags) -> Self {
        Self {
            id: flags.id,
            branch: flags.branch,
        }
    }
}
