//! Works out which granted file each entry of one report refers to.
//!
//! A plugin sees only the granted files, so an entry for `b/src/index.js` must not be taken for a
//! granted `a/src/index.js` just because the two share a suffix. A tool writes all the paths of one
//! report with the same prefix. So each entry votes for the prefix mappings that lead it to a
//! granted file, and the best mappings are applied to all entries. An entry that they lead to no
//! granted file is outside the check's `files`.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use goalpost_sdk::Locator;

use crate::{measure::File, merge::ParsedReport};

/// An entry does not vote by a suffix that more files share than this, such as `__init__.py`. The
/// votes of the other entries decide for it.
const MAX_FILES_PER_SUFFIX: usize = 64;
/// How many entries must vote for a mapping that replaces one folder with another.
const MIN_VOTES_FOR_SWAP: usize = 3;

/// A prefix mapping: where the report writes `written`, the workspace has `folder`. Each is empty
/// or ends in `/`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mapping<'a> {
    pub written: &'a str,
    pub folder: &'a str,
}

pub enum Resolution<'a> {
    Granted {
        path: &'a str,
        mapping: Mapping<'a>,
    },
    /// Several granted files fit it equally well.
    Ambiguous,
    /// The report's mapping leads to no granted file.
    Outside,
    Unknown,
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    index: usize,
    written: &'a str,
    file: &'a File,
}

/// An index of the granted files, by each suffix of their paths.
pub struct GrantedFiles<'a> {
    by_suffix: HashMap<&'a str, Vec<&'a str>>,
    /// The module path and the folder of each granted `go.mod`.
    go_modules: &'a [(String, String)],
}

impl<'a> GrantedFiles<'a> {
    pub fn new(paths: impl Iterator<Item = &'a str>, go_modules: &'a [(String, String)]) -> Self {
        let mut by_suffix: HashMap<_, Vec<_>> = HashMap::new();
        for path in paths {
            for suffix in suffixes(path) {
                by_suffix.entry(suffix).or_default().push(path);
            }
        }
        Self {
            by_suffix,
            go_modules,
        }
    }

    fn get(&self, path: &str) -> Option<&'a str> {
        // The binary search works because the host lists the files in sorted order.
        let paths = self.by_suffix.get(path)?;
        paths.binary_search(&path).ok().map(|index| paths[index])
    }

    /// Returns one resolution for each entry of `report`, in the same order.
    pub fn resolve(&self, report: &'a ParsedReport) -> Vec<Resolution<'a>> {
        let entries: Vec<_> = report
            .files
            .iter()
            .enumerate()
            .map(|(index, (written, file))| Entry {
                index,
                written,
                file,
            })
            .collect();
        let mut resolutions: Vec<_> = entries.iter().map(|_| Resolution::Unknown).collect();
        let mut taken = HashMap::new();
        for (rank, mapping, voters) in self.ranked_mappings(&entries, &report.label) {
            let granted = |entry: &Entry| self.get(&mapping.apply(entry.written)?);
            let mut is_used = false;
            for voter in &voters {
                let Some(path) = granted(voter).filter(|path| !taken.contains_key(path)) else {
                    continue;
                };
                resolutions[voter.index] = match resolutions[voter.index] {
                    Resolution::Unknown => Resolution::Granted { path, mapping },
                    Resolution::Granted { path: other, .. } if taken[other] == rank => {
                        Resolution::Ambiguous
                    }
                    _ => continue,
                };
                taken.insert(path, rank);
                is_used = true;
            }
            // If better mappings took all of this one's files, it is no evidence about the other
            // entries.
            if !is_used || !mapping.applies_to_all_entries(voters[0].file) {
                continue;
            }
            for (entry, resolution) in entries.iter().zip(&mut resolutions) {
                if matches!(resolution, Resolution::Unknown)
                    && let Some(path) = mapping.apply(entry.written)
                {
                    *resolution = match self.get(&path) {
                        Some(path) => Resolution::Granted { path, mapping },
                        None => Resolution::Outside,
                    };
                }
            }
        }
        resolutions
    }

    /// Returns the plausible mappings with the best first, each with the entries that it leads to a
    /// granted file.
    fn ranked_mappings(
        &self,
        entries: &[Entry<'a>],
        label: &str,
    ) -> Vec<(Rank, Mapping<'a>, Vec<Entry<'a>>)> {
        let mut votes: BTreeMap<Mapping, Vec<Entry>> = BTreeMap::new();
        for entry in entries {
            for mapping in self.candidate_mappings(entry.written) {
                votes.entry(mapping).or_default().push(*entry);
            }
        }
        let plausible = votes
            .into_iter()
            .filter(|(mapping, voters)| self.is_plausible(*mapping, voters, entries));
        let mut ranked: Vec<_> = plausible
            .map(|(mapping, voters)| (Rank::of(mapping, voters.len(), label), mapping, voters))
            .collect();
        ranked.sort_by_key(|(rank, ..)| *rank);
        ranked
    }

    /// Returns the mappings that would lead the path `written` to a granted file.
    fn candidate_mappings(&self, written: &'a str) -> BTreeSet<Mapping<'a>> {
        let mapping = |suffix: &str, path: &'a str| Mapping {
            written: &written[..written.len() - suffix.len()],
            folder: &path[..path.len() - suffix.len()],
        };
        let mut mappings = BTreeSet::new();
        for suffix in suffixes(written) {
            if let Some(path) = self.get(suffix) {
                mappings.insert(mapping(suffix, path));
            }
        }
        let longest_shared =
            suffixes(written).find_map(|suffix| self.by_suffix.get_key_value(suffix));
        if let Some((suffix, paths)) = longest_shared
            && (*suffix == written || paths.len() <= MAX_FILES_PER_SUFFIX)
        {
            mappings.extend(paths.iter().map(|path| mapping(suffix, path)));
        }
        mappings
    }

    /// Returns whether there is enough evidence for `mapping`. One that replaces a folder with
    /// another needs more, because a file of the same name outside the granted files produces such
    /// a mapping too.
    fn is_plausible(&self, mapping: Mapping, voters: &[Entry], entries: &[Entry]) -> bool {
        let Entry { written, file, .. } = voters[0];
        let suffix = &written[mapping.written.len()..];
        if let Some(name) = &file.qualified_name {
            // Kotlin lets a file lie outside the folders of its package.
            return suffix.len() >= name.len() || mapping.folder.ends_with("kotlin/");
        }
        if !mapping.is_swap() {
            return true;
        }
        let spans_report = entries
            .iter()
            .all(|entry| entry.written.starts_with(mapping.written));
        let has_enough_votes = spans_report && voters.len() >= MIN_VOTES_FOR_SWAP;
        if !file.has_statements() {
            return has_enough_votes && Locator::is_absolute(written);
        }
        let shares_a_package = voters
            .iter()
            .any(|voter| voter.written[mapping.written.len()..].contains('/'));
        let is_declared = self
            .go_modules
            .iter()
            .any(|(module, folder)| module == mapping.written && folder == mapping.folder);
        is_declared || has_enough_votes || (spans_report && shares_a_package)
    }
}

impl Mapping<'_> {
    fn apply(self, written: &str) -> Option<String> {
        let rest = written
            .strip_prefix(self.written)
            .filter(|rest| !Locator::is_absolute(rest))?;
        Some(Locator::tidy(&format!("{}{rest}", self.folder)))
    }

    fn is_swap(self) -> bool {
        !self.folder.is_empty() && !self.written.trim_start_matches("../").is_empty()
    }

    /// Returns whether the mapping applies to every entry that starts with `written`. It does not
    /// for Java, whose packages have several source folders, nor for bare relative paths, which may
    /// come from several packages that were joined into one report.
    fn applies_to_all_entries(self, file: &File) -> bool {
        file.qualified_name.is_none() && (self.folder.is_empty() || !self.written.is_empty())
    }
}

/// The quality of a mapping. The derived order puts the best one first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    kind: Kind,
    votes: Reverse<usize>,
    has_folder: bool,
    prefix_length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// The paths are relative to a folder that holds the report. A deeper folder is better.
    BesideReport(Reverse<usize>),
    /// The report's paths equal the workspace's, or only add or lack a prefix.
    Prefix,
    /// The report's paths have one prefix where the workspace's have another.
    Swap,
}

impl Rank {
    fn of(mapping: Mapping, votes: usize, label: &str) -> Self {
        let has_folder = !mapping.folder.is_empty();
        let kind = if has_folder && mapping.written.is_empty() && label.starts_with(mapping.folder)
        {
            Kind::BesideReport(Reverse(mapping.folder.len()))
        } else if mapping.is_swap() {
            Kind::Swap
        } else {
            Kind::Prefix
        };
        Self {
            kind,
            votes: Reverse(votes),
            has_folder,
            prefix_length: mapping.written.len(),
        }
    }
}

/// Yields the suffixes of `path` that start at a component, from the whole path down to the file
/// name.
fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1))
}
