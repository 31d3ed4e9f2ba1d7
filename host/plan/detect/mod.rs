//! Works out a config from what a project uses. `init` writes it, and a workspace with none runs on it.

mod compiled;
mod folder;
mod javascript;
mod python;

use std::path::Path;

use serde::Serialize;

use folder::Folder;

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

/// Their tests are not the project's own.
const SIDE_FOLDERS: [&str; 10] = [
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

/// How one part of a project is tested and linted.
#[derive(Default)]
struct Toolchain {
    name: &'static str,
    /// Runs every test, goes on after a failure, and gives results that `test-count` reads.
    test: String,
    reports: Option<&'static str>,
    has_tests: bool,
    lint: Option<String>,
}

/// A check's values, each written as TOML.
#[derive(Serialize)]
struct Entry {
    name: String,
    run: String,
    reports: Option<String>,
    required: bool,
}

pub struct Detected {
    /// Each with the subfolder that it is in, which is empty for the root.
    parts: Vec<(String, Toolchain)>,
}

impl Detected {
    /// Subfolders count only when the root is no project itself, as with `backend/` beside `frontend/`.
    pub fn in_workspace(root: &Path) -> Self {
        let found_in = |name: &str| {
            let folder = Folder::read(root.join(name));
            DETECTORS
                .iter()
                .filter_map(|detect| Some((name.to_owned(), detect(&folder)?)))
                .collect::<Vec<_>>()
        };
        let mut parts = found_in("");
        if parts.is_empty() {
            let root = Folder::read(root.to_owned());
            let own = root
                .subfolders()
                .filter(|name| !name.starts_with(['.', '-']) && !SIDE_FOLDERS.contains(name));
            parts = own
                .flat_map(found_in)
                .filter(|(_, toolchain)| toolchain.has_tests)
                .collect();
        }
        Self { parts }
    }

    pub fn linters(&self) -> Vec<&str> {
        self.parts
            .iter()
            .filter_map(|(_, toolchain)| toolchain.lint.as_deref())
            .collect()
    }

    /// Without `lint`, the linters are there as comments.
    pub fn config(&self, lint: bool) -> String {
        let toml = |text: &str| toml::Value::from(text).to_string();
        let entry = |kind: &str, (folder, toolchain): &(String, Toolchain), command: &str| {
            let words = [kind, folder, toolchain.name]
                .into_iter()
                .filter(|word| !word.is_empty());
            let name = if self.parts.len() == 1 {
                kind.to_owned()
            } else {
                words.collect::<Vec<_>>().join("-")
            };
            let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            let run = if folder.is_empty() {
                command.to_owned()
            } else {
                format!("cd {} && {command}", shell_word(folder))
            };
            Entry {
                name: if is_bare { name } else { toml(&name) },
                run: toml(&run),
                reports: toolchain.reports.map(toml),
                required: toolchain.has_tests,
            }
        };
        let tests: Vec<Entry> = self
            .parts
            .iter()
            .map(|part| entry("tests", part, &part.1.test))
            .collect();
        let linters: Vec<Entry> = self
            .parts
            .iter()
            .filter_map(|part| Some(entry("lint", part, part.1.lint.as_ref()?)))
            .collect();
        let values = serde_json::json!({"tests": tests, "linters": linters, "off": if lint { "" } else { "# " }});
        render(include_str!("config.toml.j2"), &values) + "\n"
    }
}

fn shell_word(name: &str) -> String {
    shlex::try_quote(name).unwrap_or_default().into_owned()
}
