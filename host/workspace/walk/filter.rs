//! Decides which files and folders the walk includes.
//!
//! The "ignored length" of a path is the length of the innermost ignored path that is or holds it,
//! and 0 if there is none. A check sees an ignored file only if one of its globs spells out at
//! least that much of the path.

use std::path::Path;
use std::sync::{Mutex, OnceLock};

use anyhow::Result;

use super::folder::{Child, Folder, Matchers};
use super::lock;
use crate::generated::is_generated;
use crate::process::GitFailure;
use crate::workspace::git::{Git, Tracked};
use crate::workspace::ignores::{Matcher, Rules, read_regular_file, rules_and_tracked};
use crate::workspace::paths::is_within;
use crate::workspace::{Globs, Snapshot};

pub struct Filter<'a> {
    root: &'a Path,
    rules: &'a Rules,
    /// These are compiled from `rules.outer` on first use.
    outer_matchers: OnceLock<Vec<Matcher>>,
    /// The checks' globs spell out these paths, so they are included even if they are ignored.
    literal_prefixes: Vec<&'a str>,
    /// If this is present, the rules inside the workspace are read from disk into it, and those in
    /// `rules` are not used.
    collected: Option<Mutex<Rules>>,
}

impl<'a> Filter<'a> {
    pub fn frozen(root: &'a Path, rules: &'a Rules, grants: &[&'a Globs]) -> Self {
        let literal_prefixes = grants.iter().flat_map(|globs| globs.literal_prefixes());
        Self {
            root,
            rules,
            outer_matchers: OnceLock::new(),
            literal_prefixes: literal_prefixes.collect(),
            collected: None,
        }
    }

    pub fn collecting(root: &'a Path, rules: &'a Rules, grants: &[&'a Globs]) -> Self {
        Self {
            collected: Some(Mutex::default()),
            ..Self::frozen(root, rules, grants)
        }
    }

    pub fn into_collected(self) -> Rules {
        self.collected
            .and_then(|collected| collected.into_inner().ok())
            .unwrap_or_default()
    }

    pub fn enters(&self, folder: &Folder<'_>) -> bool {
        self.has_known_files(folder)
            || self.includes(folder.path(), self.folder_ignored_len(folder))
    }

    pub fn includes(&self, path: &str, ignored_len: usize) -> bool {
        let spells_out = |literal: &&str| {
            literal.len() >= ignored_len && (is_within(path, literal) || is_within(literal, path))
        };
        ignored_len == 0 || self.literal_prefixes.iter().any(spells_out)
    }

    pub fn file_ignored_len(&self, parent: &Folder<'_>, path: &str, raw_path: &[u8]) -> usize {
        if self.rules.is_tracked(path) {
            0
        } else if self.rule_ignores(parent, raw_path, false) {
            path.len()
        } else {
            self.folder_ignored_len(parent)
        }
    }

    pub fn folder_ignored_len(&self, folder: &Folder<'_>) -> usize {
        *folder.ignored_len.get_or_init(|| {
            let parent = folder.parent.expect("the root is never ignored");
            if self.rule_ignores(parent, folder.raw_path(), true) || self.is_generated(folder) {
                folder.path().len()
            } else {
                self.folder_ignored_len(parent)
            }
        })
    }

    /// A folder with files that the baseline or git knows never counts as generated.
    fn is_generated(&self, folder: &Folder<'_>) -> bool {
        !self.has_known_files(folder) && is_generated(&folder.full_path(self.root))
    }

    fn has_known_files(&self, folder: &Folder<'_>) -> bool {
        folder.known.iter().any(|entry| !entry.ignored)
            || self.rules.has_tracked_under(folder.path())
    }

    /// As in git, the nearest file of rules that matches the path decides.
    fn rule_ignores(&self, parent: &Folder<'_>, raw_path: &[u8], is_folder: bool) -> bool {
        let ask = |matcher: &Matcher| matcher.ignores(raw_path, is_folder);
        for folder in std::iter::successors(Some(parent), |folder| folder.parent) {
            let matchers = folder.matchers.get_or_init(|| self.compile_inner(folder));
            if let Some(answer) = matchers.gitignore.as_ref().and_then(ask) {
                return answer;
            }
            if let Some(excludes) = &matchers.excludes {
                return ask(excludes).unwrap_or(false);
            }
        }
        let outer = self.outer_matchers.get_or_init(|| self.compile_outer());
        outer.iter().rev().find_map(ask).unwrap_or(false)
    }

    fn compile_outer(&self) -> Vec<Matcher> {
        let dialect = self.rules.scope.dialect;
        let outer = self.rules.outer.iter();
        outer
            .map(|(path_to_workspace, text)| Matcher::outer(path_to_workspace, text, dialect))
            .collect()
    }

    fn compile_inner(&self, folder: &Folder<'_>) -> Matchers {
        let dialect = self.rules.scope.dialect;
        let compile = |text: &Vec<u8>| Matcher::inner(&folder.raw_prefix, text, dialect);
        let collected = self.collected.as_ref().map(lock);
        let rules = collected.as_deref().unwrap_or(self.rules);
        Matchers {
            gitignore: rules.inner.get(folder.path()).map(compile),
            excludes: rules.scope.nested.get(folder.path()).map(compile),
        }
    }

    /// Reads the folder's `.gitignore`, unless the rules are frozen.
    pub fn collect_gitignore(&self, folder: &Folder<'_>, children: &[Child]) {
        // On a file system that ignores case, git finds the file under any spelling.
        let is_gitignore = |child: &Child| child.name.eq_ignore_ascii_case(".gitignore");
        if let Some(collected) = &self.collected
            && children.iter().any(is_gitignore)
            && let Some(text) = read_regular_file(&folder.full_path(self.root).join(".gitignore"))
        {
            lock(collected).inner.insert(folder.path().to_owned(), text);
        }
    }

    /// Reads the excludes of the nested repository in `folder`, unless the rules are frozen.
    /// Returns the files that it tracks, if the repository around it does not know them.
    pub fn collect_repository(&self, folder: &Folder<'_>) -> Result<Option<Snapshot>> {
        let Some(collected) = &self.collected else {
            return Ok(None);
        };
        if self.folder_ignored_len(folder) > 0 {
            return Ok(None);
        }
        let record = |excludes| {
            let path = folder.path().to_owned();
            lock(collected).scope.nested.insert(path, excludes);
        };
        let top = folder.full_path(self.root);
        if !folder.known.is_empty() {
            // This is a submodule, whose files the outer repository has already listed.
            record(self.rules.excludes_of(&top));
            return Ok(None);
        }
        let Some((rules, tracked)) = read_nested_repository(&top)? else {
            return Ok(None);
        };
        record(rules.excludes_of(&top));
        Ok(Some(tracked.to_snapshot_under(&folder.raw_prefix)))
    }
}

/// Returns `None` if git refuses the repository, as it may a test's fixture. The walk then treats
/// it as a plain folder.
fn read_nested_repository(top: &Path) -> Result<Option<(Rules, Tracked)>> {
    let Some(git) = Git::open(top)? else {
        return Ok(None);
    };
    match rules_and_tracked(&git) {
        Err(error) if error.is::<GitFailure>() => Ok(None),
        result => result.map(Some),
    }
}
