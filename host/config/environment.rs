//! The variables and folders that goalpost was started with.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::hint::hinted;
use crate::process::user_folder;

#[derive(Clone)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    pub config_file: PathBuf,
    pub state_folder: PathBuf,
    pub cache_folder: PathBuf,
    pub machine_config_file: PathBuf,
    /// If this is set, plugins and packs come only from the cache.
    pub offline: bool,
    /// If this is set, it is an error for `goalpost.lock` to need a change.
    pub locked: bool,
}

impl Environment {
    pub fn read() -> Result<Self> {
        let folder = |variable: &str, default: &str| {
            let base = user_folder(variable, default);
            base.map(|base| base.join("goalpost")).ok_or_else(|| {
                hinted(
                    "cannot find your home folder",
                    format!("set HOME, or {variable}"),
                )
            })
        };
        let lossy = |text: OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os()
            .map(|(name, value)| (lossy(name), lossy(value)))
            .collect();

        let machine_config_file = match std::env::var_os("GOALPOST_MACHINE_CONFIG") {
            Some(path) if !path.is_empty() => path.into(),
            _ => "/etc/goalpost/config.toml".into(),
        };
        Ok(Self {
            variables,
            config_file: folder("XDG_CONFIG_HOME", ".config")?.join("config.toml"),
            state_folder: folder("XDG_STATE_HOME", ".local/state")?,
            cache_folder: folder("XDG_CACHE_HOME", ".cache")?,
            machine_config_file,
            offline: is_enabled("GOALPOST_OFFLINE"),
            locked: is_enabled("GOALPOST_LOCKED"),
        })
    }

    /// Returns the trimmed value of a variable. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        self.variables
            .get(name)
            .map(|value| value.trim().to_owned())
            .filter(|value| !value.is_empty())
    }
}

fn is_enabled(variable: &str) -> bool {
    let value = std::env::var(variable).unwrap_or_default();
    !matches!(&*value.trim().to_lowercase(), "" | "0" | "false" | "no")
}
