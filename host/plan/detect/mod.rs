//! Detects a project's test runners and linters, and makes a config for them. `init` writes that
//! config, and a workspace without one uses it as the default.

mod compiled;
mod folder;
mod javascript;
mod others;
mod python;

use std::path::Path;

use serde::Serialize;

use folder::Folder;
use others::{OtherCommand, other};

use crate::text::template::render;

const DETECTORS: [fn(&Folder) -> Option<Toolchain>; 7] = [
    compiled::cargo,
    python::detect,
    javascript::detect,
    compiled::go,
    compiled::maven,
    compiled::gradle,
    compiled::dotnet,
];

/// A manifest in one of these folders belongs to an example, a fixture or a dependency, and not to
/// the project itself.
const SKIPPED_FOLDERS: [&str; 10] = [
    "bench",
    "doc",
    "docs",
    "example",
    "examples",
    "node_modules",
    "test",
    "tests",
    "third_party",
    "vendor",
];

/// The commands that test and lint the part of a project that is in one language.
#[derive(Default)]
struct Toolchain {
    name: &'static str,
    /// The command must run every test, continue after a failure, and produce results that
    /// `test-count` can read.
    test: String,
    /// A glob of the test reports, for a runner that cannot write them to `$GOALPOST_OUT`.
    reports: Option<&'static str>,
    has_tests: bool,
    lint: Option<String>,
    /// Only a draft uses these.
    others: Vec<OtherCommand>,
}

/// A toolchain, and where in the workspace it was found.
struct Subproject {
    /// The name of the subfolder, which is empty for the root.
    folder: String,
    toolchain: Toolchain,
}

/// The values of one check in `config.toml.j2`. Each string is already quoted as TOML.
#[derive(Serialize)]
struct TemplateCheck {
    name: String,
    run: String,
    reports: Option<String>,
    required: bool,
}

/// A command that a draft may use.
pub struct DetectedCommand {
    pub purpose: String,
    pub command: String,
    pub reports: Option<&'static str>,
}

pub struct Detected {
    make_targets: Vec<OtherCommand>,
    subprojects: Vec<Subproject>,
}

impl Detected {
    /// Looks at the root first. Its subfolders are searched only if it is not a project itself, as
    /// when it just holds `backend/` and `frontend/`.
    pub fn in_workspace(root: &Path) -> Self {
        let mut subprojects = detect_in(root, "");
        if subprojects.is_empty() {
            subprojects = Folder::read(root.to_owned())
                .subfolders()
                .filter(|name| !name.starts_with(['.', '-']) && !SKIPPED_FOLDERS.contains(name))
                .flat_map(|name| detect_in(root, name))
                .filter(|subproject| subproject.toolchain.has_tests)
                .collect();
        }
        Self {
            subprojects,
            make_targets: others::make_targets(&Folder::read(root.to_owned())),
        }
    }

    pub fn commands(&self) -> Vec<DetectedCommand> {
        let in_folder = |folder: &str, found: OtherCommand| DetectedCommand {
            purpose: found.purpose.to_owned(),
            command: run_in(folder, &found.command),
            reports: found.reports,
        };
        let mut commands = Vec::new();
        for Subproject { folder, toolchain } in &self.subprojects {
            let tests = OtherCommand {
                reports: toolchain.reports,
                ..other("the tests, for `test-count`", &toolchain.test)
            };
            let lint = toolchain.lint.iter().map(|lint| other(others::LINT, lint));
            let all = std::iter::once(tests)
                .chain(lint)
                .chain(toolchain.others.iter().cloned());
            commands.extend(all.map(|found| in_folder(folder, found)));
        }
        commands.extend(
            self.make_targets
                .iter()
                .map(|found| in_folder("", found.clone())),
        );
        commands
    }

    pub fn linters(&self) -> Vec<&str> {
        self.subprojects
            .iter()
            .filter_map(|subproject| subproject.toolchain.lint.as_deref())
            .collect()
    }

    /// Returns the text of a `goalpost.toml`. Unless `lint` is set, the linters are commented out.
    pub fn config(&self, lint: bool) -> String {
        let mut tests = Vec::new();
        let mut linters = Vec::new();
        for subproject in &self.subprojects {
            tests.push(self.check("tests", subproject, &subproject.toolchain.test));
            if let Some(command) = &subproject.toolchain.lint {
                linters.push(self.check("lint", subproject, command));
            }
        }
        let values = serde_json::json!({
            "tests": tests,
            "linters": linters,
            "off": if lint { "" } else { "# " },
        });
        render(include_str!("config.toml.j2"), &values) + "\n"
    }

    fn check(&self, kind: &str, subproject: &Subproject, command: &str) -> TemplateCheck {
        let Subproject { folder, toolchain } = subproject;
        let name = if self.subprojects.len() == 1 {
            kind.to_owned()
        } else if folder.is_empty() {
            format!("{kind}-{}", toolchain.name)
        } else {
            format!("{kind}-{folder}-{}", toolchain.name)
        };
        let is_bare_key = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');

        TemplateCheck {
            name: if is_bare_key { name } else { toml_quote(&name) },
            run: toml_quote(&run_in(folder, command)),
            reports: toolchain.reports.map(toml_quote),
            required: toolchain.has_tests,
        }
    }
}

fn detect_in(root: &Path, subfolder: &str) -> Vec<Subproject> {
    let folder = Folder::read(root.join(subfolder));
    DETECTORS
        .iter()
        .filter_map(|detect| detect(&folder))
        .map(|toolchain| Subproject {
            folder: subfolder.to_owned(),
            toolchain,
        })
        .collect()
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
