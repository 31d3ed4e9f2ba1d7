//! The variables and folders that goalpost was started with.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

#[derive(Clone)]
pub struct Environment {
    pub variables: BTreeMap<String, String>,
    pub config_file: PathBuf,
    pub state_folder: PathBuf,
    pub cache_folder: PathBuf,
    pub machine_config_file: PathBuf,
    /// Where the debug log goes, in place of stderr.
    pub log_file: Option<PathBuf>,
    /// Plugins and packs come from the cache or not at all.
    pub offline: bool,
    /// `goalpost.lock` may not change.
    pub locked: bool,
}

impl Environment {
    pub fn read() -> Result<Self> {
        let xdg = etcetera::base_strategy::Xdg::new().context("cannot find your home folder")?;
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let is_on = |name| {
            std::env::var(name).is_ok_and(|value| {
                !matches!(&*value.trim().to_lowercase(), "" | "0" | "false" | "no")
            })
        };
        let machine_config =
            std::env::var_os("GOALPOST_MACHINE_CONFIG").filter(|path| !path.is_empty());
        Ok(Self {
            variables: std::env::vars_os()
                .map(|(name, value)| (text(name), text(value)))
                .collect(),
            config_file: xdg.config_dir().join("goalpost/config.toml"),
            state_folder: xdg
                .state_dir()
                .unwrap_or_else(|| xdg.data_dir())
                .join("goalpost"),
            cache_folder: xdg.cache_dir().join("goalpost"),
            machine_config_file: machine_config
                .map_or_else(|| "/etc/goalpost/config.toml".into(), PathBuf::from),
            log_file: std::env::var_os("GOALPOST_LOG_FILE")
                .and_then(|path| std::path::absolute(path).ok()),
            offline: is_on("GOALPOST_OFFLINE"),
            locked: is_on("GOALPOST_LOCKED"),
        })
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        self.variables
            .get(name)
            .map(|value| value.trim().to_owned())
            .filter(|value| !value.is_empty())
    }
}
