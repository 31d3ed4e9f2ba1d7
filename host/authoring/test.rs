//! `plugin test`: runs the real component, in the real sandbox, on each case.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use similar::TextDiff;

use super::build::Rebuild;
use super::case::{self, EXPECTED};
use super::expected::Expected;
use super::project::{CASES_FOLDER, PluginProject};
use crate::goal::Status;
use crate::hint::{hint_of, hinted, suggest};
use crate::plan::{Code, LoadedPlugin, Resolver};
use crate::store::if_present;

pub struct TestRequest {
    /// A plugin's folder, or any source. The default is the current folder.
    pub plugin: Option<String>,
    pub cases_folder: Option<PathBuf>,
    /// With no names, every case runs.
    pub case_names: Vec<String>,
    /// What the plugin reports is saved as the expected report.
    pub update: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseResult {
    Ok,
    Failed,
    Updated,
}

#[derive(Serialize)]
pub struct TestedCase {
    pub name: String,
    pub result: CaseResult,
    /// A unified diff from the expected report to the plugin's.
    pub diff: Option<String>,
    pub error: Option<String>,
}

/// `report` is shown each case as soon as it has run.
pub fn test(
    resolver: &Resolver,
    request: &TestRequest,
    report: &dyn Fn(&TestedCase),
) -> Result<Vec<TestedCase>> {
    let (source, plugin_folder) = build_if_folder(request.plugin.as_deref().unwrap_or("."))?;
    let plugin = resolver.open_plugin(&source)?;
    let cases_folder = request
        .cases_folder
        .clone()
        .unwrap_or_else(|| plugin_folder.join(CASES_FOLDER));

    let mut cases = Vec::new();
    for name in case_names(&cases_folder, &request.case_names)? {
        let compared = compare(&cases_folder.join(&name), &plugin, request.update);
        let result = match &compared {
            Ok(None) => CaseResult::Ok,
            Ok(Some(_)) if request.update => CaseResult::Updated,
            Ok(Some(_)) | Err(_) => CaseResult::Failed,
        };
        let error = compared.as_ref().err().map(|error| match hint_of(error) {
            Some(hint) => format!("{error:#}\nhint: {hint}"),
            None => format!("{error:#}"),
        });
        let case = TestedCase {
            name,
            result,
            diff: compared.ok().flatten(),
            error,
        };
        report(&case);
        cases.push(case);
    }
    Ok(cases)
}

/// Returns the source of the component, and the folder that its cases are beside by default.
fn build_if_folder(source: &str) -> Result<(String, PathBuf)> {
    let path = Path::new(source);
    if path.is_dir() && Code::bundled(source).is_none() {
        let project = PluginProject::find(path)?;
        project.build(Rebuild::IfChanged)?;
        let component = project.component().to_string_lossy().into_owned();
        return Ok((component, project.folder));
    }
    let folder = if path.is_file() {
        path.with_file_name("")
    } else {
        PathBuf::new()
    };
    Ok((source.to_owned(), folder))
}

fn case_names(folder: &Path, wanted: &[String]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in if_present(fs_err::read_dir(folder))?
        .into_iter()
        .flatten()
        .flatten()
    {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_dir() && !name.starts_with('.') {
            names.push(name);
        }
    }
    names.sort();
    if names.is_empty() {
        let hint = format!(
            "put files in {CASES_FOLDER}/NAME/current/ and pass --update, \
             or name another folder with --cases"
        );
        return Err(hinted(format!("{} has no cases", folder.display()), hint));
    }
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        let hint = suggest(unknown, names.iter().map(String::as_str));
        return Err(hinted(format!("there is no case `{unknown}`"), hint));
    }
    names.retain(|name| wanted.is_empty() || wanted.contains(name));
    Ok(names)
}

/// The diff from the expected report to the plugin's, or `None` if they are the same.
fn compare(case: &Path, plugin: &LoadedPlugin, update: bool) -> Result<Option<String>> {
    let actual = case::run(case, plugin)?;
    let path = case.join(EXPECTED);
    let expected = Expected::read(&path)?;
    let expects_error = expected
        .as_ref()
        .is_some_and(|expected| expected.status == Status::Error);
    if update && actual.status == Status::Error && !expects_error {
        return Err(hinted(
            format!("it gives an error: {}", actual.summary.unwrap_or_default()),
            format!(
                "if an error is right for this case, write `status = \"error\"` in its {EXPECTED}"
            ),
        ));
    }

    let before = expected.as_ref().map(Expected::to_toml).unwrap_or_default();
    let after = match &expected {
        Some(expected) if expected.status == actual.status => {
            actual.with_only_keys_of(expected).to_toml()
        }
        // When the status differs, the whole report is shown, since it tells why.
        _ => actual.to_toml(),
    };
    if before == after {
        return Ok(None);
    }
    let old_name = if expected.is_some() {
        "expected"
    } else {
        "expected.toml is missing"
    };
    let diff = TextDiff::from_lines(&before, &after)
        .unified_diff()
        .header(old_name, "reported")
        .to_string();
    if update {
        fs_err::write(path, after)?;
    }
    Ok(Some(diff))
}
