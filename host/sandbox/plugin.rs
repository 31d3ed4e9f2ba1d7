//! Calls the functions that a plugin exports.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use wasmtime::Store;
use wasmtime::component::{Component, InstancePre, Linker};

use super::bindings::exports::goalpost::check::{checker, scanner};
use super::compatibility::{contract_version, explain_link_error};
use super::instance::{HostState, PluginInstance};
use super::{Inputs, Report, ResourceLimits};

/// A compiled and linked plugin. Each call gets a new instance, so no state carries over. Calls
/// block, so keep them off the async runtime's thread.
pub struct Plugin {
    name: String,
    /// The version of the contract that the plugin was built for.
    pub contract: String,
    linked: InstancePre<HostState>,
    checker: checker::GuestIndices,
    scanner: Option<scanner::GuestIndices>,
}

impl Plugin {
    pub(super) fn link(
        name: &str,
        component: &Component,
        linker: &Linker<HostState>,
    ) -> Result<Self> {
        let contract = contract_version(component)?;
        let explain = |error| explain_link_error(&contract, &error);
        let instance_pre = linker.instantiate_pre(component).map_err(explain)?;
        Ok(Self {
            name: name.to_owned(),
            checker: checker::GuestIndices::new(&instance_pre).map_err(explain)?,
            scanner: scanner::GuestIndices::new(&instance_pre).ok(),
            linked: instance_pre,
            contract,
        })
    }

    /// Returns the JSON in which the plugin describes itself and its options.
    pub fn describe(&self) -> Result<String> {
        self.call(None, ResourceLimits::default(), |checker, store| {
            checker.call_describe(store)
        })
    }

    /// The outer error means that the call failed. The inner one says what is wrong with `options`.
    pub fn validate(&self, options: &str) -> Result<Result<(), String>> {
        self.call(None, ResourceLimits::default(), |checker, store| {
            checker.call_validate(store, options)
        })
    }

    pub fn check(
        &self,
        options: &str,
        inputs: Arc<dyn Inputs>,
        limits: ResourceLimits,
    ) -> Result<Report> {
        let answer = self.call(Some(inputs), limits, |checker, store| {
            checker.call_check(store, options)
        })?;
        answer.map_err(|message| anyhow!(message))
    }

    pub fn scanner(&self) -> Result<Scanner> {
        let indices = self
            .scanner
            .as_ref()
            .context("the plugin asked for facts, but exports no scanner")?;
        let mut instance =
            PluginInstance::new(&self.name, &self.linked, None, ResourceLimits::default())?;
        let exports = indices.load(&mut instance.store, &instance.handle)?;
        Ok(Scanner { instance, exports })
    }

    fn call<T>(
        &self,
        inputs: Option<Arc<dyn Inputs>>,
        limits: ResourceLimits,
        call: impl FnOnce(&checker::Guest, &mut Store<HostState>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let mut instance = PluginInstance::new(&self.name, &self.linked, inputs, limits)?;
        let checker = self
            .checker
            .load(&mut instance.store, &instance.handle)
            .map_err(|error| explain_link_error(&self.contract, &error))?;
        instance.call(limits, |store| call(&checker, store))
    }
}

/// Scans many files with one instance, so that the plugin need prepare its options only once.
pub struct Scanner {
    instance: PluginInstance,
    exports: scanner::Guest,
}

impl Scanner {
    /// Discards what the plugin prints. This suits a repeated scan, whose output was already shown.
    pub fn muted(mut self) -> Self {
        self.instance.mute();
        self
    }

    /// Returns the fact that the plugin extracts from one file, if there is any.
    pub fn scan(&mut self, options: &str, path: &str, content: &[u8]) -> Result<Option<String>> {
        let limits = ResourceLimits::for_input(1, content.len() as u64);
        let answer = self.instance.call(limits, |store| {
            self.exports.call_scan(store, options, path, content)
        })?;
        answer.map_err(|message| anyhow!(message))
    }
}
