//! The flags that choose the worker, the evaluator and the limits.

use std::time::Duration;

use clap::Args;

use crate::config::{Choices, parse_cost, parse_duration, parse_maximized, parse_minimized};
use crate::goal::{LimitChoices, Objective};

#[derive(Args)]
#[command(next_help_heading = "Worker and evaluator")]
pub struct WorkerFlags {
    /// Who works: claude, codex, acp:COMMAND, builtin:PROVIDER:MODEL or cmd:SHELL-COMMAND [default:
    /// the first agent found]
    #[arg(long)]
    worker: Option<String>,
    /// Use the agent's own unattended mode
    #[arg(long)]
    auto: bool,
    /// Start a new conversation with the worker each turn
    #[arg(long)]
    fresh: bool,
    /// Keep only the turns that lower this figure, such as bench.value, and undo the others
    #[arg(long, value_name = "CHECK.METRIC", value_parser = parse_minimized, help_heading = "Checks")]
    minimize: Option<Objective>,
    /// Keep only the turns that raise this figure, and undo the others
    #[arg(long, value_name = "CHECK.METRIC", value_parser = parse_maximized, conflicts_with = "minimize", help_heading = "Checks")]
    maximize: Option<Objective>,
    /// How long to wait for a usage limit to reset; 0 does not wait [default: 6h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_quota_wait: Option<Duration>,
    /// Passed on to the agent
    #[arg(last = true, value_name = "AGENT-ARGUMENT")]
    agent_arguments: Vec<String>,
    #[command(flatten)]
    judging: JudgingFlags,
}

impl From<WorkerFlags> for Choices {
    fn from(flags: WorkerFlags) -> Self {
        Self {
            worker: flags.worker,
            auto: flags.auto,
            fresh: flags.fresh,
            objective: flags.minimize.or(flags.maximize),
            max_quota_wait: flags.max_quota_wait,
            agent_arguments: flags.agent_arguments,
            ..flags.judging.into()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Worker and evaluator")]
pub(super) struct JudgingFlags {
    /// Who judges: PROVIDER[:MODEL], claude[:MODEL], codex[:MODEL], or `none` for the checks alone
    #[arg(long)]
    evaluator: Option<String>,
    /// Who drafts checks and reviews the work, in the same forms [default: your --evaluator, or
    /// else the vendor's main model]
    #[arg(long)]
    reviewer: Option<String>,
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

impl From<JudgingFlags> for Choices {
    fn from(flags: JudgingFlags) -> Self {
        Self {
            evaluator: flags.evaluator,
            reviewer: flags.reviewer,
            evaluator_timeout: flags.evaluator_timeout,
            evaluator_bytes: flags.evaluator_bytes,
            retry_for: flags.retry_for,
            limits: flags.limits.into(),
            ..Self::default()
        }
    }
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
    /// Stop once the worker and the models that judge have used this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Stop once this many dollars are reported as spent
    #[arg(long, value_name = "DOLLARS", value_parser = parse_cost)]
    max_cost: Option<f64>,
}

impl From<LimitFlags> for LimitChoices {
    fn from(flags: LimitFlags) -> Self {
        Self {
            max_turns: flags.max_turns,
            max_time: flags.max_time,
            turn_timeout: flags.turn_timeout,
            max_wait: flags.max_wait,
            max_tokens: flags.max_tokens,
            max_cost: flags.max_cost,
        }
    }
}
