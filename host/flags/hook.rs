//! The flags of `hook`, `hook install` and `hook uninstall`.

use std::time::Duration;

use clap::{Args, Subcommand};

use crate::agents::hook::HookAgent;
use crate::config::parse_duration;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct HookFlags {
    #[command(subcommand)]
    pub setup: Option<HookSetupCommand>,
    /// The agent that calls
    #[arg(long, default_value = HookAgent::default().name())]
    pub agent: HookAgent,
    /// How long the agent waits for this hook
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "10m")]
    pub timeout: Duration,
    /// With no goal, refuse a stop while a required check fails
    #[arg(long)]
    pub checks_only: bool,
    /// Sleep while background tasks run, and wake the agent if they outlast --max-wait
    #[arg(long, hide = true)]
    pub wake: bool,
}

#[derive(Clone, Copy, Subcommand)]
pub enum HookSetupCommand {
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
