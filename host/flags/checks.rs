//! The flags that add checks or turn them off, and those of `check` itself.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::app::{CheckOptions, CheckRequest};
use crate::registry::Address;

#[derive(Args)]
pub struct CheckCommandFlags {
    /// The checks to run [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Include this saved goal's checks [default: the active goal's]
    #[arg(long, value_name = "NAME")]
    goal: Option<String>,
    /// Compare with this git commit [default: the active goal's baseline, else HEAD]
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    #[command(flatten)]
    checks: CheckFlags,
}

impl From<CheckCommandFlags> for CheckRequest {
    fn from(flags: CheckCommandFlags) -> Self {
        Self {
            names: flags.names,
            saved_goal: flags.goal,
            since: flags.since,
            checks: flags.checks.into(),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Checks")]
pub(super) struct CheckFlags {
    /// Also require this command to succeed; repeatable
    #[arg(long = "check", value_name = "COMMAND")]
    commands: Vec<String>,
    /// Turn a check off; repeatable
    #[arg(long = "waive", value_name = "NAME")]
    waived: Vec<String>,
    /// Approve the workspace's checks for this invocation
    #[arg(long)]
    trust: bool,
    #[command(flatten)]
    policies: PolicyFlags,
}

impl From<CheckFlags> for CheckOptions {
    fn from(flags: CheckFlags) -> Self {
        Self {
            commands: flags.commands,
            waived: flags.waived,
            policies: flags.policies.sources(),
            trust: flags.trust,
        }
    }
}

#[derive(Args)]
pub struct PolicyFlags {
    /// Add a pack whose checks cannot be waived or redefined; repeatable
    #[arg(long = "policy", value_name = "SOURCE", value_parser = NonEmptyStringValueParser::new())]
    sources: Vec<String>,
}

impl PolicyFlags {
    /// Each path is made absolute, since a goal may be resumed from another folder.
    pub fn sources(&self) -> Vec<String> {
        let absolute = |source: &String| match std::path::absolute(source) {
            Ok(path) if !Address::is_remote(source) => path.to_string_lossy().into_owned(),
            _ => source.clone(),
        };
        self.sources.iter().map(absolute).collect()
    }
}
