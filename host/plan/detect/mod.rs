//! Detects a project's test runners and linters, and makes a config for them. `init` writes that
//! config, and a workspace without one uses it as the default.

mod bats;
mod cmake;
mod compiled;
mod deno;
mod dotnet;
mod folder;
mod javascript;
mod jvm;
mod node_package;
mod node_script;
mod others;
mod php;
mod projects;
mod python;
mod ruby;
mod tasks;

use std::path::Path;

use serde::Serialize;

use folder::Folder;
use others::{OtherCommand, other};
use projects::Projects;

use crate::text::template::render;
use crate::text::terminal::single_line;

const MAX_LISTED_FOLDERS: usize = 20;

/// Says how to recognise the projects of one language or build tool.
struct Ecosystem {
    /// It is a part of the names of checks.
    name: &'static str,
    /// Whether a file of this name marks the top of a project.
    is_manifest: fn(&str) -> bool,
    /// Whether the file at this path holds tests.
    is_test: fn(&str) -> bool,
    /// Whether the tests are a project of their own, which may be in a folder named `tests`.
    has_test_projects: bool,
    /// Whether the command of the first folder also runs the tests of the second, which is inside
    /// it at the given path.
    includes: fn(&Folder, &Folder, &str) -> bool,
    detect: fn(&Folder) -> Option<Toolchain>,
}

impl Ecosystem {
    const DEFAULT: Self = Self {
        name: "",
        is_manifest: |_| false,
        is_test: |_| false,
        has_test_projects: false,
        includes: |_, _, _| false,
        detect: |_| None,
    };

    fn reaches(&self, outer: &Folder, inner: &Folder) -> bool {
        outer
            .path_to(inner)
            .is_some_and(|path| (self.includes)(outer, inner, path))
    }
}

/// The commands that test and lint the part of a project that is in one language.
#[derive(Default)]
struct Toolchain {
    /// What people call the test runner.
    runner: &'static str,
    /// The command must run every test, continue after a failure, and produce results that
    /// `test-count` can read.
    test: String,
    /// The command gives no results, so its exit code has to decide.
    by_exit_code: bool,
    /// A glob of the test reports, for a runner that cannot write them to `$GOALPOST_OUT`.
    reports: Option<&'static str>,
    has_tests: bool,
    /// The runner looks only at these paths, in which `*` stands for any name. With none, it looks everywhere.
    test_paths: Vec<String>,
    lint: Option<String>,
    /// Only a draft uses these.
    others: Vec<OtherCommand>,
}

/// Whether `path` is at or under one of `test_paths`, or holds one.
fn is_among(path: &str, test_paths: &[String]) -> bool {
    test_paths.is_empty()
        || test_paths.iter().any(|listed| {
            let names = listed.split('/').filter(|name| !matches!(*name, "" | "."));
            names
                .zip(path.split('/'))
                .all(|(pattern, name)| pattern == name || pattern.contains('*'))
        })
}

/// A toolchain, and where in the workspace it was found.
struct Subproject {
    folder: Folder,
    ecosystem: &'static Ecosystem,
    toolchain: Toolchain,
}

/// The values of one check in `config.toml.j2`. Each string is already quoted as TOML.
#[derive(Serialize)]
struct TemplateCheck {
    name: String,
    run: String,
    reports: Option<String>,
    by_exit_code: bool,
    required: bool,
}

/// A command that a draft may use.
pub struct DetectedCommand {
    pub purpose: String,
    pub command: String,
    pub reports: Option<&'static str>,
}

/// Says where the default checks run tests, and where they run none.
#[derive(Clone, Debug, Default)]
pub struct TestedFolders {
    pub tested: Vec<TestedFolder>,
    /// These have tests, and no runner for them.
    untested: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct TestedFolder {
    pub check: String,
    /// The folder and its runner, as in `backend (pytest)`.
    pub label: String,
}

impl TestedFolders {
    /// Returns a sentence about the folders that are tested, and one about those that are not.
    pub fn describe(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.tested.is_empty() {
            let labels: Vec<_> = self.tested.iter().map(|it| it.label.as_str()).collect();
            sentences.push(format!("Tests run in {}.", labels.join(", ")));
        }
        sentences.extend(self.describe_untested());
        sentences
    }

    pub fn describe_untested(&self) -> Option<String> {
        let mut folders: Vec<_> = self
            .untested
            .iter()
            .take(MAX_LISTED_FOLDERS)
            .map(|name| label(name))
            .collect();
        if self.untested.len() > folders.len() {
            folders.push(format!("and {} more", self.untested.len() - folders.len()));
        }
        (!folders.is_empty()).then(|| {
            format!(
                "No runner was found for the tests in {}. To run them, pass --check COMMAND, or add a check to goalpost.toml.",
                folders.join(", ")
            )
        })
    }
}

pub struct Detected {
    make_targets: Vec<OtherCommand>,
    projects: Projects,
}

impl Detected {
    pub fn in_workspace(root: &Path) -> Self {
        let root = Folder::of_workspace(root);
        Self {
            projects: Projects::find(&root),
            make_targets: others::make_targets(&root),
        }
    }

    pub fn tested_folders(&self) -> TestedFolders {
        let with_tests = self
            .projects
            .all
            .iter()
            .filter(|project| project.toolchain.has_tests);
        let tested = with_tests.map(|project| TestedFolder {
            check: self.check_name("tests", project),
            label: format!(
                "{} ({})",
                label(project.folder.name()),
                project.toolchain.runner
            ),
        });
        TestedFolders {
            tested: tested.collect(),
            untested: self.projects.untested.clone(),
        }
    }

    pub fn commands(&self) -> Vec<DetectedCommand> {
        let in_folder = |folder: &str, found: OtherCommand| DetectedCommand {
            purpose: found.purpose.to_owned(),
            command: run_in(folder, &found.command),
            reports: found.reports,
        };
        let mut commands = Vec::new();
        for Subproject {
            folder, toolchain, ..
        } in &self.projects.all
        {
            let purpose = if toolchain.by_exit_code {
                "the tests, for `command`"
            } else {
                "the tests, for `test-count`"
            };
            let tests = OtherCommand {
                reports: toolchain.reports,
                ..other(purpose, &toolchain.test)
            };
            let lint = toolchain.lint.iter().map(|lint| other(others::LINT, lint));
            let all = std::iter::once(tests)
                .chain(lint)
                .chain(toolchain.others.iter().cloned());
            commands.extend(all.map(|found| in_folder(folder.name(), found)));
        }
        commands.extend(
            self.make_targets
                .iter()
                .map(|found| in_folder("", found.clone())),
        );
        commands
    }

    pub fn linters(&self) -> Vec<&str> {
        self.projects
            .all
            .iter()
            .filter_map(|subproject| subproject.toolchain.lint.as_deref())
            .collect()
    }

    /// Returns the text of a `goalpost.toml`. Unless `lint` is set, the linters are commented out.
    pub fn config(&self, lint: bool) -> String {
        let mut tests = Vec::new();
        let mut linters = Vec::new();
        for subproject in &self.projects.all {
            tests.push(self.check("tests", subproject, &subproject.toolchain.test));
            if let Some(command) = &subproject.toolchain.lint {
                linters.push(self.check("lint", subproject, command));
            }
        }
        let values = serde_json::json!({
            "tests": tests,
            "linters": linters,
            "untested": self.tested_folders().describe_untested(),
            "off": if lint { "" } else { "# " },
        });
        render(include_str!("config.toml.j2"), &values) + "\n"
    }

    fn check_name(&self, kind: &str, project: &Subproject) -> String {
        let ecosystem = project.ecosystem.name;
        match project.folder.name() {
            _ if self.projects.all.len() == 1 => kind.to_owned(),
            "" => format!("{kind}-{ecosystem}"),
            folder => format!("{kind}-{folder}-{ecosystem}"),
        }
    }

    fn check(&self, kind: &str, project: &Subproject, command: &str) -> TemplateCheck {
        let Subproject {
            folder, toolchain, ..
        } = project;
        let name = self.check_name(kind, project);
        let is_bare_key = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');

        TemplateCheck {
            name: if is_bare_key { name } else { toml_quote(&name) },
            run: toml_quote(&run_in(folder.name(), command)),
            reports: toolchain.reports.map(toml_quote),
            by_exit_code: toolchain.by_exit_code,
            required: toolchain.has_tests,
        }
    }
}

fn label(folder: &str) -> String {
    if folder.is_empty() {
        "the top folder".to_owned()
    } else {
        format!("{}/", single_line(folder, 200))
    }
}

fn run_in(folder: &str, command: &str) -> String {
    if folder.is_empty() {
        command.to_owned()
    } else {
        format!("cd {} && {command}", shell_quote(folder))
    }
}

fn toml_quote(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn shell_quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
