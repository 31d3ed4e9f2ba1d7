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
}

impl Environment {
    pub fn read() -> Result<Self> {
        let xdg = etcetera::base_strategy::Xdg::new().context("cannot find your home folder")?;
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        Ok(Self {
            variables: std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect(),
            config_file: xdg.config_dir().join("goalpost/config.toml"),
            state_folder: xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join("goalpost"),
            cache_folder: xdg.cache_dir().join("goalpost"),
        })
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        self.variables.get(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }
}
