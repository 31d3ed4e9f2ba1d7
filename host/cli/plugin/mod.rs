//! The `plugin` commands.

mod about;
mod entries;
mod pinned;
mod publish;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use super::args::{Check, CheckFlags, PolicyFlags};
use super::check::Measuring;
use super::terminal::{print, print_json};
use crate::authoring::{self, Language, TestFlags};
use crate::plan::{Host, Location, Subject};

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
    Add(entries::AddFlags),
    /// Take a plugin and its checks, or a pack, out of goalpost.toml
    Remove {
        /// Its name or its source
        name: String,
    },
    /// List the plugins, packs and policies that apply here
    List(PolicyFlags),
    /// Show what the sources have now, and pin that
    Update(pinned::UpdateFlags),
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
    /// A worker may be asked to write a plugin. Recording would show it a held-out check's output.
    pub fn is_open_to_workers(&self) -> bool {
        matches!(
            self,
            Self::New { .. }
                | Self::Build { .. }
                | Self::Test(TestFlags { record: None, .. })
                | Self::Inspect { .. }
        )
    }

    /// Gives the exit code.
    pub fn run(self, location: Location, json: bool) -> Result<u8> {
        if let Self::Test(
            flags @ TestFlags {
                record: Some(name), ..
            },
        ) = &self
        {
            let checks = CheckFlags {
                trust: flags.trust,
                ..CheckFlags::default()
            };
            let check = Check {
                names: vec![name.clone()],
                goal: flags.goal.clone(),
                since: flags.since.clone(),
                checks,
            };
            return authoring::record(&Measuring::prepare(location, &check)?, flags, json);
        }
        let host = Host::new(location)?;
        match self {
            Self::New { path, lang } => authoring::scaffold(&path, lang, json),
            Self::Build { project } => authoring::build(&host, &project, json),
            Self::Test(flags) => return authoring::test(&host, &flags, json),
            Self::Inspect { source, markdown } => inspect(&host, &source, markdown, json),
            Self::Add(flags) => entries::add(&host, &flags, json),
            Self::Remove { name } => entries::remove(&host, &name, json),
            Self::List(policies) => pinned::list(&host, &policies, json),
            Self::Update(flags) => pinned::update(&host, &flags, json),
            Self::Fetch(policies) => pinned::fetch(&host, &policies, json),
            Self::Sign { file, key } => publish::sign(&host, &file, key, json),
            Self::Push { file, source } => publish::push(&host, &file, &source, json),
        }?;
        Ok(0)
    }
}

fn inspect(host: &Host, source: &str, markdown: bool, json: bool) -> Result<()> {
    match host.look_up(&authoring::component_in(source).unwrap_or_else(|| source.to_owned()))? {
        Subject::Plugin(loaded, signer) => {
            authoring::inspect(&loaded, signer.as_ref(), markdown, json)
        }
        Subject::Pack(pack) => {
            let about = about::About::new(host, source, &pack)?;
            if json {
                print_json(&about)
            } else {
                print(&about.text())
            };
            Ok(())
        }
    }
}
