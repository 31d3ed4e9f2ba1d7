//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use crate::config::{Choices, parse_cost, parse_duration};
use crate::goal::LimitChoices;
use crate::hook::HookAgent;
use crate::plan::Selection;
use crate::process::Reaper;
use crate::registry::Address;

const EXAMPLES: &str = "\
Examples:
  goalpost run \"the parser tests pass\" --check 'cargo test parser'
  goalpost run --goal no-todos
  goalpost check
  goalpost resume --max-turns 20";

/// Drives a coding agent until a goal holds, and does not take its word for it.
#[derive(Parser)]
#[command(name = "goalpost", version, args_override_self = true, after_help = EXAMPLES)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Cli {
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
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set a goal, and work until it holds
    #[command(
        after_help = "Examples:\n  goalpost run \"the parser tests pass\" --check 'cargo test parser'\n  goalpost run --goal no-todos --auto --max-time 2h\n  goalpost run - --worker codex < task.md"
    )]
    Run(Box<Run>),
    /// Show the goal, or the last one
    Status,
    /// End the goal, and stop its worker
    #[command(visible_aliases = ["stop", "off", "reset", "none", "cancel"])]
    Clear,
    /// Stop the worker, and keep the goal for `resume`
    Pause,
    /// Take up a goal that stopped short
    #[command(visible_alias = "continue")]
    #[command(
        after_help = "Examples:\n  goalpost resume --max-turns 20\n  goalpost resume --reload"
    )]
    Resume(Box<Resume>),
    /// Add a message from you to the next turn
    #[command(after_help = "Examples:\n  goalpost say \"leave the lexer alone\"")]
    Say {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Set a goal for an agent that you run yourself; its hook judges each stop
    #[command(after_help = "Examples:\n  goalpost set \"every test passes\"")]
    Set(Box<Set>),
    /// Judge an agent's stop, or install the hook that does
    #[command(after_help = "Examples:\n  goalpost hook install claude")]
    Hook(Hook),
    /// Repeat a prompt, with no evaluator
    #[command(after_help = "Examples:\n  goalpost loop \"answer the new tickets\" --every 10m")]
    Loop(Box<Loop>),
    /// Show a goal's transcript
    #[command(after_help = "Examples:\n  goalpost log --follow")]
    Log {
        /// The goal's ID, or the start or the end of it [default: the latest]
        id: Option<String>,
        /// Keep printing until the goal ends
        #[arg(short, long)]
        follow: bool,
    },
    /// List this workspace's goals
    List,
    /// Give an account of a goal, in Markdown for a pull request
    #[command(
        after_help = "Examples:\n  goalpost report | gh pr create --title Fixes --body-file -"
    )]
    Report {
        /// The goal's ID, or the start or the end of it [default: the latest]
        id: Option<String>,
    },
    /// Serve a page, fit for a phone, to watch and steer the goal
    #[command(
        after_help = "Examples:\n  goalpost serve\n  goalpost serve --auto --url https://laptop.example.com"
    )]
    Serve(Box<crate::web::Serve>),
    /// Delete past goals
    #[command(after_help = "Examples:\n  goalpost prune --older-than 30d --yes")]
    Prune(super::prune::Prune),
    /// Run the checks once, with no model
    #[command(
        after_help = "Examples:\n  goalpost check\n  goalpost check tests --since origin/main"
    )]
    Check(Check),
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
    #[command(
        after_help = "Examples:\n  goalpost plugin new mine --lang python\n  goalpost plugin add oci://registry.example.com/checks/licence:1"
    )]
    Plugin(super::plugin::PluginCommand),
    /// Try the set-up, and give a fix for each problem
    #[command(
        after_help = "Examples:\n  goalpost doctor\n  goalpost doctor --evaluator openai:qwen3:8b"
    )]
    Doctor(super::doctor::Doctor),
    /// Print a shell's completions
    #[command(after_help = "Examples:\n  eval \"$(goalpost completions bash)\"")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Examples:\n  goalpost man | man -l -")]
    Man,
    /// Print the JSON Schema of goalpost.toml
    #[command(after_help = "Examples:\n  goalpost schema > goalpost.schema.json")]
    Schema,
    #[command(name = Reaper::SUBCOMMAND, hide = true)]
    Reap { marker: String },
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub goal: GoalFlags,
    #[command(flatten)]
    pub team: TeamFlags,
}

#[derive(Args)]
pub struct GoalFlags {
    /// What "done" means, in any language; `-` reads it from stdin
    #[arg(required_unless_present = "goal", conflicts_with = "goal")]
    pub condition: Option<String>,
    /// Run a goal that goalpost.toml saves
    #[arg(long, value_name = "NAME")]
    pub goal: Option<String>,
    /// Judge the workspace first, and spend no turn if the goal already holds
    #[arg(long)]
    pub skip_if_met: bool,
    /// Stop a goal that is running without asking, and do not go on from an unfinished one's baseline
    #[arg(long)]
    pub replace: bool,
    /// Take the baseline's files from where HEAD branched off this git commit
    #[arg(long, value_name = "REV", help_heading = "Checks")]
    pub since: Option<String>,
    #[command(flatten)]
    pub checks: CheckFlags,
}

#[derive(Args)]
#[command(mut_arg("turn_timeout", |flag| flag.hide(true)), mut_arg("max_cost", |flag| flag.hide(true)))]
#[command(mut_arg("max_wait", |flag| flag.help("Wait this long for background tasks, and for pending checks [default: 10m]")))]
pub struct Set {
    #[command(flatten)]
    pub goal: GoalFlags,
    #[command(flatten)]
    pub judging: JudgingFlags,
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Hook {
    #[command(subcommand)]
    pub setup: Option<HookSetup>,
    /// The agent that calls [default: told from its input]
    #[arg(long)]
    pub agent: Option<HookAgent>,
    /// How long the agent waits for this hook [default: that agent's default]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// With no goal, refuse a stop while a required check fails
    #[arg(long)]
    pub checks_only: bool,
    #[arg(long, hide = true)]
    pub wake: bool,
}

#[derive(Subcommand)]
pub enum HookSetup {
    /// Add the hook to the agent's settings in this workspace
    Install {
        agent: HookAgent,
        /// With no goal, refuse a stop while a required check fails
        #[arg(long)]
        checks_only: bool,
        /// The longest that judging one stop may take
        #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "1h")]
        timeout: Duration,
    },
    /// Take the hook out again
    Uninstall { agent: HookAgent },
}

#[derive(Args)]
pub struct Loop {
    /// What to tell the worker each turn; `-` reads it from stdin
    pub prompt: String,
    /// Start a turn this often, and never while one is running [default: at once]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub every: Option<Duration>,
    /// End when this is the whole last line of the reply, and the required checks pass
    #[arg(long, value_name = "PHRASE")]
    pub until_says: Option<String>,
    /// Stop a goal that is running, without asking
    #[arg(long)]
    pub replace: bool,
    #[command(flatten)]
    pub checks: CheckFlags,
    #[command(flatten)]
    pub team: TeamFlags,
}

#[derive(Args)]
pub struct Resume {
    /// The goal's ID, or the start or the end of it [default: the latest]
    pub id: Option<String>,
    /// Take up a corrected goalpost.toml
    #[arg(long)]
    pub reload: bool,
    /// Stop another goal that is running, without asking
    #[arg(long)]
    pub replace: bool,
    #[command(flatten)]
    pub checks: CheckFlags,
    #[command(flatten)]
    pub team: TeamFlags,
}

#[derive(Args)]
pub struct Check {
    /// The checks to run [default: all]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// Include this saved goal's checks [default: the active goal's]
    #[arg(long, value_name = "NAME")]
    pub goal: Option<String>,
    /// Compare with this git commit [default: the active goal's baseline, else HEAD]
    #[arg(long, value_name = "REV")]
    pub since: Option<String>,
    #[command(flatten)]
    pub checks: CheckFlags,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Checks")]
pub struct CheckFlags {
    /// Also require this command to succeed; repeatable
    #[arg(long = "check", value_name = "COMMAND")]
    pub commands: Vec<String>,
    /// Turn a check off; repeatable
    #[arg(long = "waive", value_name = "NAME")]
    pub waived: Vec<String>,
    /// Approve the workspace's checks for this invocation
    #[arg(long)]
    pub trust: bool,
    #[command(flatten)]
    pub policies: PolicyFlags,
}

#[derive(Args, Default)]
pub struct PolicyFlags {
    /// Add a pack whose checks cannot be waived or redefined; repeatable
    #[arg(long = "policy", value_name = "SOURCE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    sources: Vec<String>,
}

impl PolicyFlags {
    /// With each path made absolute, since a goal may be resumed from another folder.
    pub fn sources(&self) -> Vec<String> {
        let placed = |source: &String| {
            let path = std::path::absolute(source)
                .ok()
                .filter(|_| !Address::is_remote(source));
            path.map_or_else(
                || source.clone(),
                |path| path.to_string_lossy().into_owned(),
            )
        };
        self.sources.iter().map(placed).collect()
    }
}

impl CheckFlags {
    /// `earlier`, with these flags added.
    pub fn add_to(&self, mut earlier: Selection) -> Selection {
        for (list, more) in [
            (&mut earlier.commands, &self.commands),
            (&mut earlier.waived, &self.waived),
            (&mut earlier.policies, &self.policies.sources()),
        ] {
            for item in more {
                if !list.contains(item) {
                    list.push(item.clone());
                }
            }
        }
        earlier
    }
}

#[derive(Args)]
#[command(next_help_heading = "Worker and evaluator")]
pub struct TeamFlags {
    /// Who works: claude, codex, acp:COMMAND, builtin:PROVIDER:MODEL or cmd:SHELL-COMMAND [default: the first agent found]
    #[arg(long)]
    pub worker: Option<String>,
    /// Use the agent's own unattended mode
    #[arg(long)]
    auto: bool,
    /// Start a new conversation with the worker each turn
    #[arg(long)]
    fresh: bool,
    /// Passed on to the agent
    #[arg(last = true, value_name = "AGENT-ARGUMENT")]
    agent_arguments: Vec<String>,
    #[command(flatten)]
    judging: JudgingFlags,
    /// How `serve` hands its own flags on.
    #[arg(long, hide = true, value_parser = |json: &str| serde_json::from_str::<Choices>(json))]
    choices: Option<Choices>,
}

#[derive(Args)]
#[command(next_help_heading = "Worker and evaluator")]
pub struct JudgingFlags {
    /// Who judges: PROVIDER[:MODEL], claude[:MODEL], codex[:MODEL], or `none` for the checks alone
    #[arg(long)]
    evaluator: Option<String>,
    /// The longest wait for one answer from the evaluator [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    evaluator_timeout: Option<Duration>,
    /// The largest request to the evaluator [default: 24000]
    #[arg(long, value_name = "N")]
    evaluator_bytes: Option<usize>,
    /// How long to ride out an outage of a model service [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    retry_for: Option<Duration>,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Limits (0 is no limit)")]
struct LimitFlags {
    /// Stop after this many turns [default: 50]
    #[arg(long, value_name = "N")]
    max_turns: Option<u32>,
    /// Stop after this long [default: 8h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_time: Option<Duration>,
    /// Cut a turn short after this long [default: 2h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    turn_timeout: Option<Duration>,
    /// Wait this long for pending checks, or for a permission [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_wait: Option<Duration>,
    /// Stop once worker and evaluator have used this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Stop once this many dollars are reported as spent
    #[arg(long, value_name = "DOLLARS", value_parser = parse_cost)]
    max_cost: Option<f64>,
}

impl From<TeamFlags> for Choices {
    fn from(
        TeamFlags {
            worker,
            auto,
            fresh,
            agent_arguments,
            judging,
            choices,
        }: TeamFlags,
    ) -> Self {
        Self {
            worker,
            auto,
            fresh,
            agent_arguments,
            ..judging.into()
        }
        .or(choices.unwrap_or_default())
    }
}

impl From<JudgingFlags> for Choices {
    fn from(
        JudgingFlags {
            evaluator,
            evaluator_timeout,
            evaluator_bytes,
            retry_for,
            limits,
        }: JudgingFlags,
    ) -> Self {
        let LimitFlags {
            max_turns,
            max_time,
            turn_timeout,
            max_wait,
            max_tokens,
            max_cost,
        } = limits;
        let limits = LimitChoices {
            max_turns,
            max_time,
            turn_timeout,
            max_wait,
            max_tokens,
            max_cost,
        };
        Self {
            evaluator,
            evaluator_timeout,
            evaluator_bytes,
            retry_for,
            limits,
            ..Self::default()
        }
    }
}
