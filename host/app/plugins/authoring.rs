//! `plugin build`, `test` and `inspect`, for people who write plugins.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Summary;
use crate::app::{App, CheckRequest};
use crate::authoring::{
    self, Built, CaseDestination, Language, PluginProject, Recorded, TestRequest, TestedCase,
};
use crate::engine::unless_interrupted;
use crate::plan::{LoadedPlugin, Manifest, PluginOrPack};
use crate::registry::Signer;

pub enum Inspected {
    Plugin {
        loaded: Arc<LoadedPlugin>,
        manifest: Manifest,
        signer: Option<Signer>,
    },
    Pack(Summary),
}

pub struct RecordRequest {
    /// It names the one check to record.
    pub check: CheckRequest,
    pub cases_folder: Option<PathBuf>,
    pub case_name: Option<String>,
}

impl App {
    pub fn new_plugin(folder: &Path, language: Language) -> Result<PluginProject> {
        authoring::scaffold(folder, language)
    }

    pub fn build_plugin(&self, folder: &Path) -> Result<Built> {
        authoring::build(&self.context()?.resolver, folder)
    }

    /// `report` is shown each case as soon as it has run.
    pub fn test_plugin(
        &self,
        request: &TestRequest,
        report: &dyn Fn(&TestedCase),
    ) -> Result<Vec<TestedCase>> {
        authoring::test(&self.context()?.resolver, request, report)
    }

    /// Makes a test case from what a check sees here. `None` means that a signal came first.
    pub fn record_case(&self, request: &RecordRequest) -> Result<Option<Recorded>> {
        let loaded = self.load_checks(&request.check)?;
        let plan = &loaded.checks.all[0].plan;
        let plugin = self.context()?.resolver.plugins.by_digest(&plan.digest)?;
        let destination = CaseDestination::choose(
            plan,
            &plugin,
            request.cases_folder.as_deref(),
            request.case_name.as_deref(),
        )?;
        let recording = unless_interrupted(async {
            let (baseline, _) = loaded.baseline().await?;
            loaded.checks.record_first(baseline).await
        })?;
        let Some(recording) = recording else {
            return Ok(None);
        };
        destination
            .record(plan, &plugin, &recording, &self.location.secrets())
            .map(Some)
    }

    /// `source` may also be the folder that a plugin is written in.
    pub fn inspect_plugin(&self, source: &str) -> Result<Inspected> {
        let resolver = &self.context()?.resolver;
        let built = authoring::component_in(source);
        Ok(
            match resolver.look_up(built.as_deref().unwrap_or(source))? {
                PluginOrPack::Pack(pack) => Inspected::Pack(Summary::new(resolver, source, &pack)?),
                PluginOrPack::Plugin(loaded, signer) => {
                    let manifest = loaded.manifest().with_context(|| {
                        format!("cannot use the plugin `{}`", loaded.code.source)
                    })?;
                    Inspected::Plugin {
                        loaded,
                        manifest,
                        signer,
                    }
                }
            },
        )
    }
}
