//! The keys by which the user's or the machine's config restricts plugins and packs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::{Environment, Source};
use crate::hint::hinted;

/// The rules of one config file. The machine's config consists of these keys alone.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct RegistryRules {
    /// The file that the rules came from, which an error names.
    #[serde(skip)]
    pub file: PathBuf,
    /// The sources of packs whose checks apply in every workspace.
    #[serde(deserialize_with = "super::values::strings")]
    pub policy: Option<Vec<String>>,
    /// An SSH `allowed_signers` file, which must list the key of any signed artifact.
    pub allowed_signers: Option<PathBuf>,
    pub require_signatures: bool,
    /// If this is set, every source must start with one of these prefixes.
    #[serde(deserialize_with = "super::values::strings")]
    pub allowed_sources: Option<Vec<String>>,
}

impl RegistryRules {
    pub fn of_machine(environment: &Environment) -> Result<Self> {
        let file = &environment.machine_config_file;
        let rules = match Source::read(file)? {
            Some(source) => source.parse(hint_for_key)?,
            None => Self::default(),
        };
        rules.finish(file, environment)
    }

    /// Validates rules that were read from `file`, and resolves their paths against its folder.
    pub(super) fn finish(mut self, file: &Path, environment: &Environment) -> Result<Self> {
        if self.require_signatures && self.allowed_signers.is_none() {
            return Err(hinted(
                format!(
                    "{} requires signatures, but anyone's would do",
                    file.display()
                ),
                "add `allowed-signers = \"PATH\"`, naming a file of the keys that you trust",
            ));
        }
        let resolve = |path: &Path| match (path.strip_prefix("~"), environment.get("HOME")) {
            (Ok(rest), Some(home)) => Path::new(&home).join(rest),
            _ => file.with_file_name("").join(path),
        };
        self.allowed_signers = self.allowed_signers.as_deref().map(resolve);
        for source in self.policy.iter_mut().flatten() {
            if !source.contains("://") {
                *source = resolve(Path::new(source)).to_string_lossy().into_owned();
            }
        }
        file.clone_into(&mut self.file);
        Ok(self)
    }
}

fn hint_for_key(key: &str) -> Option<String> {
    match key {
        "worker" | "evaluator" | "providers" => {
            Some(format!("`{key}` belongs in each user's own config"))
        }
        _ => None,
    }
}
