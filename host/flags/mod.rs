//! The command line's grammar, and how its flags become requests to `app/`.
//!
//! The doc comment of a command or a flag is its help text, and also goes into `docs/cli.md`.

mod checks;
mod choices;
mod files;
mod goal;
mod help;
mod hook;
mod plugin;
mod serve;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

pub use checks::CheckCommandFlags;
pub use files::{ApplyFlags, DiffFlags, GoalId, RestoreFlags};
pub use goal::{DraftFlags, LoopFlags, PlaceFlags, ResumeFlags, RunFlags, SetFlags};
pub use help::{documented, examples_of};
pub use hook::{HookFlags, HookSetupCommand};
pub use plugin::{PluginCommand, UpdateFlags};
pub use serve::{DEFAULT_PORT, ServeFlags};

use crate::app::{ApproveRequest, DetachedGoal, PruneRequest};
use crate::config::parse_duration;
use crate::process::Reaper;

/// Drives a coding agent until a goal holds, and does not take its word for it.
#[derive(Parser)]
#[command(name = "goalpost", version, args_override_self = true)]
pub struct Cli {
    #[command(flatten)]
    pub global: GlobalFlags,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct GlobalFlags {
    /// Act as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub folder: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Show what plugins print
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Download no plugin or pack
    #[arg(long, global = true)]
    pub offline: bool,
    /// Refuse a source that goalpost.lock does not pin
    #[arg(long, global = true)]
    pub locked: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set a goal, and work until it holds
    Run(Box<RunFlags>),
    /// Draft the checks for a condition, and print them as a saved goal
    Draft(DraftFlags),
    /// Show the goal, or the last one
    Status(GoalId),
    /// End the goal, and stop its worker
    #[command(visible_aliases = ["stop", "off", "reset", "none", "cancel"])]
    Clear(GoalId),
    /// Stop the worker, and keep the goal for `resume`
    Pause(GoalId),
    /// Take up a goal that stopped short
    #[command(visible_alias = "continue")]
    Resume(Box<ResumeFlags>),
    /// Accept a change to tests that a check objects to, and judge the goal again
    Approve(ApproveFlags),
    /// Add a message from you to the next turn
    Say {
        /// The message, which may follow a goal's ID
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Set a goal for an agent that you run yourself; its hook judges each stop
    Set(Box<SetFlags>),
    /// Judge an agent's stop, or install the hook that does
    Hook(HookFlags),
    /// Repeat a prompt, with no evaluator
    Loop(Box<LoopFlags>),
    /// Show a goal's transcript
    Log {
        #[command(flatten)]
        goal: GoalId,
        /// Keep printing until the goal ends
        #[arg(short, long)]
        follow: bool,
        /// Show what the evaluator and the reviewer were asked, and what they replied
        #[arg(long, conflicts_with = "follow")]
        requests: bool,
    },
    /// List this workspace's goals
    List {
        /// List those of every workspace
        #[arg(long)]
        all: bool,
    },
    /// Show a goal's changes, as a patch that `git apply` takes
    Diff(DiffFlags),
    /// Put the files back as a turn left them, after saving them as they are
    Restore(RestoreFlags),
    /// Merge the changes of a goal in a worktree into your files
    Apply(ApplyFlags),
    /// Give an account of a goal, in Markdown for a pull request
    Report(GoalId),
    /// Serve a page, fit for a phone, to watch and steer the goal
    Serve(Box<ServeFlags>),
    /// Delete past goals, with their checkpoints and worktrees
    Prune(PruneFlags),
    /// Run the checks once, with no model
    Check(CheckCommandFlags),
    /// Write a goalpost.toml from what the project uses
    Init {
        /// Turn the project's linter on, without asking
        #[arg(long)]
        lint: bool,
    },
    /// Approve the commands, plugins and grants in goalpost.toml
    Trust {
        /// Withdraw the approval
        #[arg(long)]
        revoke: bool,
    },
    /// Write, test and share check plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Try the set-up, and give a fix for each problem
    Doctor(DoctorFlags),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the JSON Schema of goalpost.toml
    Schema,
    #[command(name = Reaper::SUBCOMMAND, hide = true)]
    Reap { marker: String },
    #[command(name = DetachedGoal::SUBCOMMAND, hide = true)]
    RunJob,
}

impl Default for Command {
    fn default() -> Self {
        Self::Status(GoalId { id: None })
    }
}

impl Command {
    /// Whether a goal's own worker may run it. A new command is closed unless it is listed here.
    pub fn is_open_to_workers(&self) -> bool {
        match self {
            Self::Status(_)
            | Self::Report(_)
            | Self::List { .. }
            | Self::Diff(_)
            | Self::Check(_) => true,
            Self::Log { requests, .. } => !requests,
            Self::Plugin(command) => command.is_open_to_workers(),
            _ => false,
        }
    }
}

#[derive(Args)]
pub struct ApproveFlags {
    /// The checks whose findings to accept, which may follow a goal's ID [default: all that await
    /// approval]
    #[arg(value_name = "CHECK")]
    names: Vec<String>,
    /// Approve without asking
    #[arg(short, long)]
    yes: bool,
}

impl From<ApproveFlags> for ApproveRequest {
    fn from(flags: ApproveFlags) -> Self {
        Self {
            names: flags.names,
            is_confirmed: flags.yes,
        }
    }
}

#[derive(Args)]
pub struct PruneFlags {
    /// The goals to delete [default: all but the latest, and worktrees that are applied or cleared]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Only those in which nothing has happened for this long, such as 30d
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with = "ids")]
    older_than: Option<Duration>,
    /// Delete without asking
    #[arg(short, long)]
    yes: bool,
}

impl From<PruneFlags> for PruneRequest {
    fn from(flags: PruneFlags) -> Self {
        Self {
            ids: flags.ids,
            older_than: flags.older_than,
            is_confirmed: flags.yes,
        }
    }
}

#[derive(Args)]
pub struct DoctorFlags {
    /// Try the evaluator, or this one, on model-labelled cases, and count its wrong verdicts
    #[arg(long, value_name = "EVALUATOR", num_args = 0..=1, default_missing_value = "")]
    pub evaluator: Option<String>,
    /// Try the reviewer, or this one, on model-labelled drafts and reviews
    #[arg(long, value_name = "REVIEWER", num_args = 0..=1, default_missing_value = "", conflicts_with = "evaluator")]
    pub reviewer: Option<String>,
    /// Try this worker [default: the one that `run` would use]
    #[arg(long)]
    pub worker: Option<String>,
}
