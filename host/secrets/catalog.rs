//! Collects the secret values of the environment and the workspace's env files, and keeps that
//! collection up to date.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{
    Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
};

use super::env_files::EnvFiles;
use super::known::KnownValues;
use super::{dotenv, variables};

pub struct Catalog {
    pub root: PathBuf,
    pub environment: BTreeMap<String, String>,
    model_keys: Vec<String>,
    env_files: Mutex<EnvFiles>,
    /// This is filled on first use, because many commands never mask anything.
    known: OnceLock<RwLock<KnownValues>>,
}

impl Catalog {
    pub fn new(root: &Path, environment: &BTreeMap<String, String>, model_keys: &[String]) -> Self {
        Self {
            root: root.to_owned(),
            environment: environment.clone(),
            model_keys: model_keys.to_vec(),
            env_files: Mutex::new(EnvFiles::new(root)),
            known: OnceLock::new(),
        }
    }

    pub fn known(&self) -> RwLockReadGuard<'_, KnownValues> {
        self.loaded().read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, name: &str, value: &str) {
        write_lock(self.loaded()).add(name, value);
    }

    /// Adds the values of the env files that are new or have changed. No value is ever removed.
    pub fn refresh(&self) {
        // This lock is held to the end, so that another caller, which would find no changed file,
        // cannot return before the values have been added.
        let mut env_files = self.lock_env_files();
        let changed = env_files.read_changed();
        let Some(known) = self.known.get() else {
            self.known
                .get_or_init(|| RwLock::new(self.first_load(&changed)));
            return;
        };
        if !changed.is_empty() {
            self.add_env_files(&mut write_lock(known), &changed);
        }
    }

    pub fn scan_paths<'a>(&self, paths: impl Iterator<Item = &'a str>) {
        self.lock_env_files().notice(paths);
        // If nothing has been loaded yet, these files will be read with the others on first use.
        if self.known.get().is_some() {
            self.refresh();
        }
    }

    fn loaded(&self) -> &RwLock<KnownValues> {
        if self.known.get().is_none() {
            self.refresh();
        }
        self.known.wait()
    }

    fn first_load(&self, env_files: &[String]) -> KnownValues {
        let mut known = KnownValues::default();
        let environment: Vec<(String, String)> = self.environment.clone().into_iter().collect();
        self.add_variables(&mut known, &environment);
        self.add_env_files(&mut known, env_files);
        known
    }

    fn add_env_files(&self, known: &mut KnownValues, texts: &[String]) {
        for text in texts {
            self.add_variables(known, &dotenv::parse(text));
        }
    }

    fn add_variables(&self, known: &mut KnownValues, variables: &[(String, String)]) {
        for (name, secret) in variables::secrets(variables, &self.model_keys, &self.root) {
            known.add(name, secret);
        }
    }

    fn lock_env_files(&self) -> MutexGuard<'_, EnvFiles> {
        self.env_files
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn write_lock(known: &RwLock<KnownValues>) -> RwLockWriteGuard<'_, KnownValues> {
    known.write().unwrap_or_else(PoisonError::into_inner)
}
