//! git's ignore rules. They are read once, when the baseline is taken.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use etcetera::BaseStrategy;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::git::{Git, Tracked, records};
use super::snapshot::escape;
use crate::text::encoding::decode;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    /// Rules from outside the workspace, weakest first, each with the way from its folder to the workspace.
    pub outer: Vec<(Vec<u8>, Vec<u8>)>,
    /// The text of each `.gitignore`, by its folder.
    pub inner: BTreeMap<String, Vec<u8>>,
    /// Paths that git tracks and the baseline lacks, sorted. Like its own, they are seen although a rule matches them.
    pub tracked: Vec<String>,
    /// The index's format has no room for this, so it is stored with the baseline's extras.
    #[serde(skip)]
    pub scope: Scope,
    /// The user's own rules for every repository. They are needed only while the others are being read.
    #[serde(skip)]
    pub global: Vec<u8>,
}

/// How the rules are read, and how far they reach.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    pub dialect: Dialect,
    /// The repositories inside the workspace, where outer rules end, each with its own excludes.
    pub nested: BTreeMap<String, Vec<u8>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Dialect {
    #[default]
    Git,
    /// Under `core.ignoreCase`.
    GitIgnoringCase,
    /// That of the `ignore` crate. A baseline that was taken with it keeps it, or files would seem to appear.
    Legacy,
}

impl Rules {
    pub fn is_tracked(&self, path: &str) -> bool {
        self.tracked
            .binary_search_by(|tracked| tracked.as_str().cmp(path))
            .is_ok()
    }

    pub fn has_tracked_under(&self, folder: &str) -> bool {
        let inside = format!("{folder}/");
        self.tracked
            .get(self.tracked.partition_point(|path| *path < inside))
            .is_some_and(|path| path.starts_with(&inside))
    }

    /// The global rules, and after them those of `info/exclude` in the repository at `top`.
    pub fn excludes_of(&self, top: &Path) -> Vec<u8> {
        // A submodule's `.git` is a file that names the real folder.
        let pointer = read_rules(&top.join(".git")).unwrap_or_default();
        let git_folder = pointer
            .strip_prefix(b"gitdir: ")
            .map_or(&b".git"[..], <[u8]>::trim_ascii_end);
        let own = read_linked_rules(&top.join(OsStr::from_bytes(git_folder)).join("info/exclude"));
        [
            &self.global[..],
            b"\n",
            without_bom(&own.unwrap_or_default()),
        ]
        .concat()
    }
}

impl Git {
    /// The rules that do not come from a `.gitignore` inside the workspace.
    pub fn rules_and_tracked(&self) -> Result<(Rules, Tracked)> {
        let (rules, tracked) = rayon::join(|| self.rules(), || self.tracked());
        Ok((rules?, tracked?))
    }

    fn rules(&self) -> Result<Rules> {
        let (dialect, global_file) = self.ignore_settings()?;
        let global = global_file.and_then(|file| read_linked_rules(&file));
        let excludes = [
            global.clone(),
            read_linked_rules(&self.own_file("info/exclude")?),
        ];
        let mut texts: Vec<(&Path, Option<Vec<u8>>)> = excludes
            .into_iter()
            .map(|text| (self.top(), text))
            .collect();
        let above: Vec<&Path> = self
            .folder()
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(self.top()))
            .collect();
        texts.extend(
            above
                .into_iter()
                .rev()
                .map(|folder| (folder, read_rules(&folder.join(".gitignore")))),
        );
        let way_from = |folder| {
            Some(
                self.folder()
                    .strip_prefix(folder)
                    .ok()?
                    .as_os_str()
                    .as_bytes()
                    .to_vec(),
            )
        };
        Ok(Rules {
            outer: texts
                .into_iter()
                .filter_map(|(folder, text)| Some((way_from(folder)?, text?)))
                .collect(),
            scope: Scope {
                dialect,
                ..Scope::default()
            },
            global: global.unwrap_or_default(),
            ..Rules::default()
        })
    }

    /// The dialect, and the file of global rules. Most users set neither, and they cost a single call.
    fn ignore_settings(&self) -> Result<(Dialect, Option<PathBuf>)> {
        let names = self.look_up(&[
            "config",
            "-z",
            "--name-only",
            "--get-regexp",
            r"^core\.(excludesfile|ignorecase)$",
        ])?;
        let value = |name: &str, kind: &str| {
            let is_set = names
                .iter()
                .flat_map(|names| records(names))
                .any(|set| set == name.as_bytes());
            if is_set {
                self.look_up(&["config", "-z", kind, name])
            } else {
                Ok(None)
            }
        };
        let (ignores_case, file) = rayon::join(
            || value("core.ignorecase", "--type=bool"),
            || value("core.excludesfile", "--type=path"),
        );
        let dialect = match ignores_case? {
            Some(answer) if answer.starts_with(b"true") => Dialect::GitIgnoringCase,
            _ => Dialect::Git,
        };
        let file = match file? {
            Some(answer) => records(&answer)
                .next()
                .map(|path| self.top().join(OsStr::from_bytes(path))),
            None => etcetera::base_strategy::Xdg::new()
                .ok()
                .map(|xdg| xdg.config_dir().join("git/ignore")),
        };
        Ok((dialect, file))
    }
}

pub fn read_rules(file: &Path) -> Option<Vec<u8>> {
    // Like git, follow no link. Opening a FIFO would never return.
    file.symlink_metadata()
        .ok()
        .filter(std::fs::Metadata::is_file)?;
    std::fs::read(file).ok()
}

/// git does follow a link to a file of rules that is not in the work tree.
fn read_linked_rules(file: &Path) -> Option<Vec<u8>> {
    read_rules(&file.canonicalize().ok()?)
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// One file of rules.
pub struct Matcher {
    patterns: Patterns,
    /// Turns a workspace path into one from the rules' folder: drop this many bytes, then put this in front.
    skip: usize,
    prefix: Vec<u8>,
}

enum Patterns {
    Git(Vec<Pattern>, Case),
    Legacy(Gitignore),
}

impl Matcher {
    /// `folder` is empty, or ends with `/`.
    pub fn inner(folder: &[u8], text: &[u8], dialect: Dialect) -> Self {
        Self {
            patterns: Patterns::new(text, dialect),
            skip: folder.len(),
            prefix: Vec::new(),
        }
    }

    pub fn outer(way: &[u8], text: &[u8], dialect: Dialect) -> Self {
        let prefix = if way.is_empty() {
            Vec::new()
        } else {
            [way, b"/"].concat()
        };
        Self {
            patterns: Patterns::new(text, dialect),
            skip: 0,
            prefix,
        }
    }

    /// `None` when no rule speaks of the path.
    pub fn ignores(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        if self.prefix.is_empty() {
            self.patterns.ignore(&path[self.skip..], is_folder)
        } else {
            self.patterns
                .ignore(&[&self.prefix, path].concat(), is_folder)
        }
    }
}

impl Patterns {
    fn new(text: &[u8], dialect: Dialect) -> Self {
        match dialect {
            Dialect::Git => Self::Git(parse(text), Case::Sensitive),
            Dialect::GitIgnoringCase => Self::Git(parse(text), Case::Fold),
            Dialect::Legacy => {
                let mut builder = GitignoreBuilder::new(".");
                for line in decode(text).lines() {
                    // A line that cannot be read is no rule.
                    let _ = builder.add_line(None, line);
                }
                Self::Legacy(builder.build().unwrap_or_else(|_| Gitignore::empty()))
            }
        }
    }

    fn ignore(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        match self {
            Self::Git(patterns, case) => {
                let name_start = memchr::memrchr(b'/', path).map(|slash| slash + 1);
                let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
                let matches = |pattern: &&Pattern| {
                    pattern.matches_repo_relative_path(
                        path.into(),
                        name_start,
                        Some(is_folder),
                        *case,
                        mode,
                    )
                };
                patterns
                    .iter()
                    .rfind(matches)
                    .map(|pattern| !pattern.is_negative())
            }
            Self::Legacy(rules) => {
                let found = rules.matched(escape(path), is_folder);
                (!found.is_none()).then(|| found.is_ignore())
            }
        }
    }
}

fn parse(text: &[u8]) -> Vec<Pattern> {
    // git knows only UTF-8's byte order mark, and ends a rule at a NUL, so a UTF-16 file ignores nothing.
    // The blank first line keeps the parser from taking any other mark off.
    let mut lines = vec![b'\n'];
    for line in without_bom(text).split(|byte| *byte == b'\n') {
        lines.extend(line.iter().take_while(|byte| **byte != 0));
        lines.push(b'\n');
    }
    gix_ignore::parse(&lines, false)
        .map(|(pattern, ..)| pattern)
        .collect()
}
