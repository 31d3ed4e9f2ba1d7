//! The `plugin` commands.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;

use super::args::{Check, CheckFlags};
use super::check::Measuring;
use crate::authoring::{self, Language, TestFlags};
use crate::plan::{Host, Site};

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
        /// The plugin's folder [default: this one]
        #[arg(value_name = "DIR")]
        project: Option<PathBuf>,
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
}

impl PluginCommand {
    /// A worker may be asked to write a plugin. Recording would show it a held-out check's output.
    pub fn is_open_to_workers(&self) -> bool {
        !matches!(self, Self::Test(TestFlags { record: Some(_), .. }))
    }

    /// `here` is the folder that paths start at. Gives the exit code.
    pub fn run(self, site: Site, here: &Path, json: bool) -> Result<u8> {
        match self {
            Self::New { path, lang } => authoring::scaffold(here, &path, lang, json)?,
            Self::Build { project } => {
                authoring::build(&Host::new(site)?, &here.join(project.unwrap_or_default()), json)?;
            }
            Self::Test(flags) => {
                let Some(name) = flags.record.clone() else {
                    return authoring::test(&Host::new(site)?, here, &flags, json);
                };
                let checks = CheckFlags { trust: flags.trust, ..CheckFlags::default() };
                let check = Check { names: vec![name], goal: flags.goal.clone(), since: flags.since.clone(), checks };
                return authoring::record(&Measuring::prepare(site, &check)?, here, &flags, json);
            }
            Self::Inspect { source, markdown } => authoring::inspect(&Host::new(site)?, here, &source, markdown, json)?,
        }
        Ok(0)
    }
}
