//! What the user's or the machine's config asks of plugins and packs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::{Environment, Source};
use crate::hint::hinted;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Sharing {
    /// The config that says so.
    #[serde(skip)]
    pub file: PathBuf,
    #[serde(deserialize_with = "super::values::strings")]
    pub policy: Option<Vec<String>>,
    pub allowed_signers: Option<PathBuf>,
    pub require_signatures: bool,
    #[serde(deserialize_with = "super::values::strings")]
    pub allowed_sources: Option<Vec<String>>,
}

impl Sharing {
    pub fn of_machine(environment: &Environment) -> Result<Self> {
        let file = &environment.machine_config_file;
        let advice = |key: &str| {
            ["worker", "evaluator", "providers"]
                .contains(&key)
                .then(|| format!("`{key}` belongs in each user's own config"))
        };
        let sharing: Option<Self> = Source::read(file)?
            .map(|source| source.parse(advice))
            .transpose()?;
        sharing.unwrap_or_default().written_in(file, environment)
    }

    /// Makes its paths start at the folder of `file`.
    pub(super) fn written_in(mut self, file: &Path, environment: &Environment) -> Result<Self> {
        if self.require_signatures && self.allowed_signers.is_none() {
            return Err(hinted(
                format!(
                    "{} requires signatures, but anyone's would do",
                    file.display()
                ),
                "add `allowed-signers = \"PATH\"`, naming a file of the keys that you trust",
            ));
        }
        let placed = |path: &Path| match (path.strip_prefix("~"), environment.get("HOME")) {
            (Ok(rest), Some(home)) => Path::new(&home).join(rest),
            _ => file.with_file_name("").join(path),
        };
        self.allowed_signers = self.allowed_signers.as_deref().map(placed);
        for source in self
            .policy
            .iter_mut()
            .flatten()
            .filter(|source| !source.contains("://"))
        {
            *source = placed(Path::new(source)).to_string_lossy().into_owned();
        }
        Ok(Self {
            file: file.to_owned(),
            ..self
        })
    }
}
