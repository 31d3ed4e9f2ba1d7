//! The `plugin` commands and their flags.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use toml_edit::Value;

use super::checks::PolicyFlags;
use crate::app::{AddRequest, CheckOptions, CheckRequest, RecordRequest, UpdateRequest};
use crate::authoring::{Language, TestRequest};

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Start a plugin, with a working check and two test cases
    New {
        /// The folder to create. Its name is the plugin's
        #[arg(value_name = "NAME")]
        path: PathBuf,
        #[arg(long, default_value = "rust", ignore_case = true)]
        lang: Language,
    },
    /// Build the plugin in this folder into NAME.wasm
    Build {
        /// The plugin's folder
        #[arg(value_name = "DIR", default_value = ".")]
        project: PathBuf,
    },
    /// Run a plugin on its cases, in the real sandbox
    Test(TestFlags),
    /// Show a plugin's version, digest, options and suggested grants
    Inspect {
        /// A bundled plugin's name, a name under [plugins], or a source
        source: String,
        /// Print a reference page
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
    },
    /// Fetch a plugin or a pack, pin it, and add it to goalpost.toml
    Add(AddFlags),
    /// Take a plugin and its checks, or a pack, out of goalpost.toml
    Remove {
        /// Its name or its source
        name: String,
    },
    /// List the plugins, packs and policies that apply here
    List(PolicyFlags),
    /// Show what the sources have now, and pin that
    Update(UpdateFlags),
    /// Fill the cache, and write the lock entries that are missing
    Fetch(PolicyFlags),
    /// Sign a plugin or a pack in place, with an SSH key
    Sign {
        /// A .wasm file, or a pack's folder
        file: PathBuf,
        /// A private key, or a public one that ssh-agent holds [default: the usual ones in ~/.ssh]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
    /// Publish a plugin or a pack
    Push {
        /// A .wasm file, or a pack's folder
        file: PathBuf,
        /// A registry (oci://), an https:// address that takes a PUT, or a path
        source: String,
    },
}

impl PluginCommand {
    /// A worker may be asked to write a plugin, but `--record` would show it a held-out check.
    pub(super) fn is_open_to_workers(&self) -> bool {
        match self {
            Self::New { .. } | Self::Build { .. } | Self::Inspect { .. } => true,
            Self::Test(flags) => flags.record.is_none(),
            _ => false,
        }
    }
}

#[derive(Args)]
pub struct TestFlags {
    /// A plugin's folder, which is built first if it has changed, or any source [default: this
    /// folder]
    #[arg(conflicts_with = "record")]
    plugin: Option<String>,
    /// The folder of cases [default: `cases`, beside the plugin]
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
    /// Run only this case; repeatable. With --record, the name of the new case
    #[arg(long = "case", value_name = "NAME")]
    names: Vec<String>,
    /// Make what the plugin reports the expected report
    #[arg(long)]
    update: bool,
    /// Make a case from what this check sees in the workspace
    #[arg(long, value_name = "CHECK")]
    record: Option<String>,
    /// With --record, take the baseline from this git commit
    #[arg(long, value_name = "REV", requires = "record")]
    since: Option<String>,
    /// With --record, look among this saved goal's checks too
    #[arg(long, value_name = "NAME", requires = "record")]
    goal: Option<String>,
    /// With --record, approve the workspace's checks for this invocation
    #[arg(long, requires = "record")]
    trust: bool,
}

impl TestFlags {
    /// `None` without `--record`.
    pub fn record_request(&self) -> Option<RecordRequest> {
        let check = CheckRequest {
            names: vec![self.record.clone()?],
            saved_goal: self.goal.clone(),
            since: self.since.clone(),
            checks: CheckOptions {
                trust: self.trust,
                ..CheckOptions::default()
            },
        };
        Some(RecordRequest {
            check,
            cases_folder: self.cases.clone(),
            case_name: self.names.last().cloned(),
        })
    }
}

impl From<TestFlags> for TestRequest {
    fn from(flags: TestFlags) -> Self {
        Self {
            plugin: flags.plugin,
            cases_folder: flags.cases,
            case_names: flags.names,
            update: flags.update,
        }
    }
}

#[derive(Args)]
pub struct AddFlags {
    /// A plugin or a pack: a path, https://, git+URL[@REF][#PATH] or oci://
    source: String,
    /// What to call the plugin and its check [default: its own name]
    #[arg(long)]
    name: Option<String>,
    /// The check's command
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// A glob that the check may read; repeatable [default: what the plugin suggests]
    #[arg(long, value_name = "GLOB")]
    files: Vec<String>,
    /// An option of the check, as KEY=VALUE; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_option)]
    with: Vec<(String, Value)>,
}

impl From<AddFlags> for AddRequest {
    fn from(flags: AddFlags) -> Self {
        Self {
            source: flags.source,
            name: flags.name,
            run: flags.run,
            files: flags.files,
            options: flags.with,
        }
    }
}

/// A value that is not TOML is taken as text, so that it needs no quotes inside the shell's.
fn parse_option(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    let value = value.trim().parse().unwrap_or_else(|_| value.into());
    Ok((key.trim().to_owned(), value))
}

#[derive(Args)]
pub struct UpdateFlags {
    /// The plugins and packs to update, by name or source [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Take the changes without asking
    #[arg(short, long)]
    pub yes: bool,
    /// Accept a release that another key, or none, has signed
    #[arg(long)]
    allow_new_signer: bool,
    #[command(flatten)]
    policies: PolicyFlags,
}

impl From<UpdateFlags> for UpdateRequest {
    fn from(flags: UpdateFlags) -> Self {
        Self {
            names: flags.names,
            allow_new_signer: flags.allow_new_signer,
            policies: flags.policies.sources(),
        }
    }
}
