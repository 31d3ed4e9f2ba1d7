//! Which files are not the user's work. The rules are read once, when the baseline is taken.

use std::collections::BTreeMap;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::transcript::decode;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    /// Rules from outside the workspace, weakest first, each with the way from its folder to the workspace.
    pub outer: Vec<(String, String)>,
    /// The text of each `.gitignore`, by its folder.
    pub inner: BTreeMap<String, String>,
    /// Paths that git tracks and the baseline lacks, sorted. Like its own, they are seen although a rule matches them.
    pub tracked: Vec<String>,
}

impl Rules {
    pub fn is_tracked(&self, path: &str) -> bool {
        self.tracked.binary_search_by(|tracked| tracked.as_str().cmp(path)).is_ok()
    }

    pub fn has_tracked_under(&self, folder: &str) -> bool {
        let inside = format!("{folder}/");
        self.tracked
            .get(self.tracked.partition_point(|path| *path < inside))
            .is_some_and(|path| path.starts_with(&inside))
    }
}

pub fn read_rules(file: &Path) -> Option<String> {
    // Like git, follow no link. Opening a FIFO would never return.
    file.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some(decode(&std::fs::read(file).ok()?).into_owned())
}

/// One file of rules, with the weaker ones behind it.
pub struct Matcher<'a> {
    rules: Gitignore,
    /// Turns a workspace path into one from the rules' folder: drop this many bytes, then put this in front.
    skip: usize,
    prefix: &'a str,
}

impl<'a> Matcher<'a> {
    pub fn inner(folder: &str, text: &str) -> Self {
        Self { rules: compile(text), skip: if folder.is_empty() { 0 } else { folder.len() + 1 }, prefix: "" }
    }

    pub fn outer((prefix, text): &'a (String, String)) -> Self {
        Self { rules: compile(text), skip: 0, prefix }
    }

    /// `None` when no rule speaks of the path.
    pub fn ignores(&self, path: &str, is_folder: bool) -> Option<bool> {
        let found = match self.prefix {
            "" => self.rules.matched(&path[self.skip..], is_folder),
            prefix => self.rules.matched(format!("{prefix}/{path}"), is_folder),
        };
        (!found.is_none()).then(|| found.is_ignore())
    }
}

fn compile(text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in text.lines() {
        // git passes over a line that it cannot read.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Dependency and build folders, which are ignored whatever the rules say, unless they hold tracked files.
pub fn is_generated(folder: &Path) -> bool {
    let beside = |name| folder.with_file_name(name).exists();
    let inside = |name| folder.join(name).exists();
    match folder.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        "node_modules" | "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" | ".hypothesis" | ".tox"
        | ".nox" | ".gradle" => true,
        "target" => beside("Cargo.toml") || beside("pom.xml") || inside("CACHEDIR.TAG"),
        "build" => beside("build.gradle") || beside("build.gradle.kts"),
        "obj" | "bin" => beside("obj/project.assets.json"),
        _ => inside("pyvenv.cfg") && (inside("bin/activate") || inside("bin/python") || inside("Scripts")),
    }
}
