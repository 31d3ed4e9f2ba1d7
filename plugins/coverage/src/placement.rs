//! Works out which granted file each entry of one report means.
//!
//! A plugin sees only the granted files, so an entry for `b/src/index.js` must not be taken for a granted
//! `a/src/index.js` just because the two end alike. Tools spell all paths of a report in the same way, so the entries
//! vote on that way, and an entry that it leads to no granted file lies outside the grant.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use goalpost_sdk::Locator;

use crate::{measure::File, merge::Part};

/// Files with a commoner ending than this, such as `__init__.py`, are left to follow the vote of the others.
const MOST_NAMESAKES: usize = 64;
/// How many files must agree before a report's folder is taken for a granted folder of another name.
const CONVINCING_VOTES: usize = 3;

/// A way to spell paths: where the report writes `written`, the workspace has `folder`. Each is empty or ends in `/`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mapping<'a> {
    pub written: &'a str,
    pub folder: &'a str,
}

pub enum Placement<'a> {
    Granted {
        path: &'a str,
        mapping: Mapping<'a>,
    },
    /// Several granted files fit it equally well.
    Ambiguous,
    /// The report's way of spelling leads to no granted file.
    Outside,
    Unknown,
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    index: usize,
    written: &'a str,
    file: &'a File,
}

/// The granted files, by each ending of their paths.
pub struct Grant<'a> {
    by_ending: HashMap<&'a str, Vec<&'a str>>,
    /// The folders of the granted `go.mod` files, under their module paths.
    go_modules: &'a [(String, String)],
}

impl<'a> Grant<'a> {
    pub fn new(paths: impl Iterator<Item = &'a str>, go_modules: &'a [(String, String)]) -> Self {
        let mut by_ending: HashMap<_, Vec<_>> = HashMap::new();
        for path in paths {
            for ending in endings(path) {
                by_ending.entry(ending).or_default().push(path);
            }
        }
        Self {
            by_ending,
            go_modules,
        }
    }

    fn get(&self, path: &str) -> Option<&'a str> {
        // The files under an ending are sorted, as the host lists them.
        let namesakes = self.by_ending.get(path)?;
        namesakes
            .binary_search(&path)
            .ok()
            .map(|index| namesakes[index])
    }

    /// One placement for each entry of `part`, in its order.
    pub fn place(&self, part: &'a Part) -> Vec<Placement<'a>> {
        let entries: Vec<_> = part
            .files
            .iter()
            .enumerate()
            .map(|(index, (written, file))| Entry {
                index,
                written,
                file,
            })
            .collect();
        let mut placements: Vec<_> = entries.iter().map(|_| Placement::Unknown).collect();
        let mut taken = HashMap::new();
        for (rank, mapping, voters) in self.ranked_mappings(&entries, &part.label) {
            let granted = |entry: &Entry| self.get(&mapping.apply(entry.written)?);
            let mut is_used = false;
            for voter in &voters {
                let Some(path) = granted(voter).filter(|path| !taken.contains_key(path)) else {
                    continue;
                };
                placements[voter.index] = match placements[voter.index] {
                    Placement::Unknown => Placement::Granted { path, mapping },
                    Placement::Granted { path: other, .. } if taken[other] == rank => {
                        Placement::Ambiguous
                    }
                    _ => continue,
                };
                taken.insert(path, rank);
                is_used = true;
            }
            // A mapping whose files all went to better ones says nothing about the other entries.
            if !is_used || !mapping.is_root_of(voters[0].file) {
                continue;
            }
            for (entry, placement) in entries.iter().zip(&mut placements) {
                if let (Placement::Unknown, Some(path)) = (&placement, mapping.apply(entry.written))
                {
                    *placement = match self.get(&path) {
                        Some(path) => Placement::Granted { path, mapping },
                        None => Placement::Outside,
                    };
                }
            }
        }
        placements
    }

    /// The believable mappings, the best first, each with the entries that it leads to a granted file.
    fn ranked_mappings(
        &self,
        entries: &[Entry<'a>],
        label: &str,
    ) -> Vec<(Rank, Mapping<'a>, Vec<Entry<'a>>)> {
        let mut votes: BTreeMap<Mapping, Vec<Entry>> = BTreeMap::new();
        for entry in entries {
            for mapping in self.mappings_of(entry.written) {
                votes.entry(mapping).or_default().push(*entry);
            }
        }
        let believable = votes
            .into_iter()
            .filter(|(mapping, voters)| self.is_believable(*mapping, voters, entries));
        let mut ranked: Vec<_> = believable
            .map(|(mapping, voters)| (Rank::of(mapping, voters.len(), label), mapping, voters))
            .collect();
        ranked.sort_by_key(|(rank, ..)| *rank);
        ranked
    }

    fn mappings_of(&self, written: &'a str) -> BTreeSet<Mapping<'a>> {
        let mapping = |ending: &str, path: &'a str| Mapping {
            written: &written[..written.len() - ending.len()],
            folder: &path[..path.len() - ending.len()],
        };
        let whole_paths =
            endings(written).filter_map(|ending| Some(mapping(ending, self.get(ending)?)));
        let mut mappings: BTreeSet<_> = whole_paths.collect();
        if let Some((ending, paths)) =
            endings(written).find_map(|ending| self.by_ending.get_key_value(ending))
        {
            let is_telling = *ending == written || paths.len() <= MOST_NAMESAKES;
            mappings.extend(
                paths
                    .iter()
                    .filter(|_| is_telling)
                    .map(|path| mapping(ending, path)),
            );
        }
        mappings
    }

    /// A mapping that swaps one folder for another is also how a namesake outside the grant looks, so it needs proof.
    fn is_believable(&self, mapping: Mapping, voters: &[Entry], entries: &[Entry]) -> bool {
        let Entry { written, file, .. } = voters[0];
        let ending = &written[mapping.written.len()..];
        if let Some(name) = &file.qualified_name {
            // Kotlin lets a file lie outside the folders of its package.
            return ending.len() >= name.len() || mapping.folder.ends_with("kotlin/");
        }
        if !mapping.is_swap() {
            return true;
        }
        let spans_report = entries
            .iter()
            .all(|entry| entry.written.starts_with(mapping.written));
        let is_convincing = spans_report && voters.len() >= CONVINCING_VOTES;
        if !file.has_statements() {
            return is_convincing && Locator::is_absolute(written);
        }
        let shares_a_package = voters
            .iter()
            .any(|voter| voter.written[mapping.written.len()..].contains('/'));
        let is_declared = self
            .go_modules
            .iter()
            .any(|(module, folder)| module == mapping.written && folder == mapping.folder);
        is_declared || is_convincing || (spans_report && shares_a_package)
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

    /// Whether every entry that starts as `written` does must be spelled in this way. Java packages have several
    /// source folders, and relative paths that were joined into one report may start at several packages.
    fn is_root_of(self, file: &File) -> bool {
        file.qualified_name.is_none() && (self.folder.is_empty() || !self.written.is_empty())
    }
}

/// Sorts the best mapping first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    kind: Kind,
    votes: Reverse<usize>,
    has_folder: bool,
    prefix_length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Paths start at a folder that holds the report, which is the better the deeper it is.
    BesideReport(Reverse<usize>),
    /// The report's paths are the workspace's, or are longer or shorter at the start.
    Prefix,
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

/// Longest first, from the whole path to its last name.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1))
}
