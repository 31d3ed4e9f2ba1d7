//! `plugin test`: the real component, in the real sandbox, on each case.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::build::When;
use super::case::{self, EXPECTED};
use super::expected::Expected;
use super::project::{CASES_FOLDER, PluginProject};
use crate::cli::terminal::{BAD, BOLD, GOOD, UNSURE, paint, print, print_json};
use crate::goal::{Status, counted};
use crate::hint::{hint_of, hinted, suggest};
use crate::plan::{Code, Host, Loaded};
use crate::text::terminal::printable;
use crate::text::terminal::{hanging, short};

#[derive(clap::Args)]
pub struct TestFlags {
    /// A plugin's folder, which is built first if it has changed, or any source [default: this folder]
    #[arg(conflicts_with = "record")]
    plugin: Option<String>,
    /// The folder of cases [default: `cases`, beside the plugin]
    #[arg(long, value_name = "DIR")]
    pub cases: Option<PathBuf>,
    /// Run only this case; repeatable. With --record, the name of the new case
    #[arg(long = "case", value_name = "NAME")]
    pub names: Vec<String>,
    /// Make what the plugin reports the expected report
    #[arg(long)]
    update: bool,
    /// Make a case from what this check sees in the workspace
    #[arg(long, value_name = "CHECK")]
    pub record: Option<String>,
    /// With --record, take the baseline from this git commit
    #[arg(long, value_name = "REV", requires = "record")]
    pub since: Option<String>,
    /// With --record, look among this saved goal's checks too
    #[arg(long, value_name = "NAME", requires = "record")]
    pub goal: Option<String>,
    /// With --record, approve the workspace's checks for this invocation
    #[arg(long, requires = "record")]
    pub trust: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Mark {
    Ok,
    Failed,
    Updated,
}

#[derive(Serialize)]
struct Tested {
    name: String,
    result: Mark,
    /// From the expected report to the plugin's.
    diff: Option<String>,
    error: Option<String>,
}

/// Gives the exit code.
pub fn test(host: &Host, flags: &TestFlags, json: bool) -> Result<u8> {
    let source = flags.plugin.as_deref().unwrap_or(".");
    let (source, home) = match Path::new(source) {
        folder if folder.is_dir() && Code::bundled(source).is_none() => {
            let project = PluginProject::find(folder)?;
            project.build(When::IfChanged)?;
            (
                project.component().to_string_lossy().into_owned(),
                project.folder,
            )
        }
        file if file.is_file() => (source.to_owned(), file.with_file_name("")),
        _ => (source.to_owned(), PathBuf::new()),
    };
    let loaded = host.open_plugin(&source)?;
    let folder = flags
        .cases
        .clone()
        .unwrap_or_else(|| home.join(CASES_FOLDER));
    let mut all = Vec::new();
    for name in choose(&folder, &flags.names)? {
        let tested = match compare(&folder.join(&name), &loaded, flags.update) {
            Ok((result, diff)) => Tested {
                name,
                result,
                diff,
                error: None,
            },
            Err(error) => Tested {
                name,
                result: Mark::Failed,
                diff: None,
                error: Some(format!(
                    "{error:#}{}",
                    hint_of(&error)
                        .map(|hint| format!("\nhint: {hint}"))
                        .unwrap_or_default()
                )),
            },
        };
        if !json {
            print(&tested.lines());
        }
        all.push(tested);
    }
    let failed = all
        .iter()
        .filter(|tested| tested.result == Mark::Failed)
        .count();
    if json {
        print_json(&json!({"passed": failed == 0, "cases": all}));
    } else {
        print(&total(&all, failed));
    }
    Ok(u8::from(failed > 0))
}

fn choose(folder: &Path, wanted: &[String]) -> Result<Vec<String>> {
    let entries = crate::store::if_present(fs_err::read_dir(folder))?
        .into_iter()
        .flatten()
        .flatten();
    let mut names: Vec<String> = entries
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    if names.is_empty() {
        return Err(hinted(
            format!("{} has no cases", folder.display()),
            format!(
                "put files in {CASES_FOLDER}/NAME/current/ and pass --update, or name another folder with --cases"
            ),
        ));
    } else if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        return Err(hinted(
            format!("there is no case `{unknown}`"),
            suggest(unknown, names.iter().map(String::as_str)),
        ));
    }
    names.retain(|name| wanted.is_empty() || wanted.contains(name));
    Ok(names)
}

fn compare(folder: &Path, loaded: &Loaded, update: bool) -> Result<(Mark, Option<String>)> {
    let (path, actual) = (folder.join(EXPECTED), case::run(folder, loaded)?);
    let expected = Expected::read(&path)?;
    let expects_error = expected
        .as_ref()
        .is_some_and(|expected| expected.status == Status::Error);
    if update && actual.status == Status::Error && !expects_error {
        let hint = format!(
            "if an error is right for this case, write `status = \"error\"` in its {EXPECTED}"
        );
        return Err(hinted(
            format!("it gives an error: {}", actual.summary.unwrap_or_default()),
            hint,
        ));
    }
    let from = if expected.is_some() {
        "expected"
    } else {
        "expected.toml is missing"
    };
    let before = expected.as_ref().map(Expected::to_toml).unwrap_or_default();
    // Where the status differs, the whole report tells why.
    let after = match expected.filter(|expected| expected.status == actual.status) {
        Some(expected) => actual.as_far_as(&expected).to_toml(),
        None => actual.to_toml(),
    };
    if before == after {
        return Ok((Mark::Ok, None));
    }
    let diff = similar::TextDiff::from_lines(&before, &after)
        .unified_diff()
        .header(from, "reported")
        .to_string();
    if update {
        fs_err::write(path, after)?;
    }
    Ok((
        if update { Mark::Updated } else { Mark::Failed },
        Some(diff),
    ))
}

impl Tested {
    fn lines(&self) -> String {
        let mark = match self.result {
            Mark::Ok => paint(GOOD, "ok     "),
            Mark::Failed => paint(BAD, "FAILED "),
            Mark::Updated => paint(UNSURE, "updated"),
        };
        let mut lines = vec![format!("  {mark} {}", short(&self.name, 200))];
        lines.extend(
            self.error
                .iter()
                .map(|error| format!("          {}", hanging(error, 10))),
        );
        for line in printable(self.diff.as_deref().unwrap_or_default())
            .lines()
            .filter(|line| !line.starts_with("@@"))
        {
            let style = match line.chars().next() {
                Some('+') => GOOD,
                Some('-') => BAD,
                _ => anstyle::Style::new(),
            };
            lines.push(format!("          {}", paint(style, line)));
        }
        lines.join("\n")
    }
}

fn total(all: &[Tested], failed: usize) -> String {
    let cases = counted(all.len() as u64, "case");
    let differs = |mark| {
        all.iter()
            .filter(|tested| tested.result == mark && tested.diff.is_some())
            .count()
    };
    match (failed, differs(Mark::Updated)) {
        (0, 0) => paint(GOOD.bold(), format!("{cases} passed.")),
        (0, updated) => paint(
            BOLD,
            format!("{updated} of {cases} updated. Read what changed before you commit it."),
        ),
        _ if differs(Mark::Failed) > 0 => format!(
            "{} If the plugin is right, `goalpost plugin test --update` expects what it reported.",
            paint(BAD.bold(), format!("{failed} of {cases} failed."))
        ),
        _ => paint(BAD.bold(), format!("{failed} of {cases} failed.")),
    }
}
