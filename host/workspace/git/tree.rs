//! Lists the files of one commit. A commit never changes, so the listing is cached.

use anyhow::{Context, Result};

use super::{BlobReader, Git, records};
use crate::store::Cache;
use crate::text::encoding::decode;
use crate::workspace::Kind;
use crate::workspace::paths::path_bytes;

const LISTING_CACHE: &str = "trees-1";
const EXTRAS_CACHE: &str = "tree-extras-2";
const SUBMODULE_MODE: &[u8] = b"160000";

pub struct Tree {
    /// This is the output of `git ls-tree`. Parsing it again is quicker than storing it parsed.
    listing: Vec<u8>,
    /// Each pair is a submodule's path and its commit.
    pub submodules: Vec<(Vec<u8>, String)>,
    /// Each pair is a folder and the text of its `.gitignore`.
    pub gitignores: Vec<(Vec<u8>, Vec<u8>)>,
    /// The commit was made at this time, in seconds since 1970.
    pub time: i64,
}

impl Tree {
    pub fn of(git: &Git, commit: &str, cache: &Cache) -> Result<Self> {
        let key = [path_bytes(git.relative_folder()), commit.as_bytes()];
        if let Some(tree) = Self::from_cache(cache, &key) {
            return Ok(tree);
        }
        let tree = Self::from_git(git, commit)?;
        cache.write(LISTING_CACHE, &key, &tree.listing);
        let extras = (&tree.submodules, &tree.gitignores, tree.time);
        cache.save(EXTRAS_CACHE, &key, &extras);
        Ok(tree)
    }

    fn from_cache(cache: &Cache, key: &[&[u8]]) -> Option<Self> {
        let listing = cache.read(LISTING_CACHE, key)?;
        let (submodules, gitignores, time) = cache.load(EXTRAS_CACHE, key)?;
        Some(Self {
            listing,
            submodules,
            gitignores,
            time,
        })
    }

    fn from_git(git: &Git, commit: &str) -> Result<Self> {
        let (listing, time) = rayon::join(
            || git.run(&["ls-tree", "-rz", commit]),
            || git.commit_time(commit),
        );
        let listing = listing?;
        let time = time?;
        let mut submodules = Vec::new();
        let mut gitignores = Vec::new();
        let mut blobs = BlobReader::open(git.folder())?;
        for record in records(&listing) {
            let file = TreeEntry::parse(record).context("git listed a tree in an unknown form")?;
            if file.mode == SUBMODULE_MODE {
                submodules.push((file.path.to_vec(), decode(file.object).into_owned()));
            } else if let Some(folder) = file.gitignore_folder() {
                let missing = || format!("git lacks {} of commit {commit}", decode(file.path));
                let text = blobs.read(&decode(file.object))?.with_context(missing)?;
                gitignores.push((folder.to_vec(), text));
            }
        }
        Ok(Self {
            listing,
            submodules,
            gitignores,
            time,
        })
    }

    /// Counts the files and the submodules, without parsing the listing.
    pub fn entry_count(&self) -> usize {
        memchr::memchr_iter(0, &self.listing).count()
    }

    /// Returns the files, sorted by the bytes of their paths.
    pub fn files(&self) -> impl Iterator<Item = TreeEntry<'_>> {
        records(&self.listing)
            .filter_map(TreeEntry::parse)
            .filter(|file| file.mode != SUBMODULE_MODE)
    }
}

/// Holds one record of `git ls-tree`.
pub struct TreeEntry<'a> {
    /// The path is relative to the folder in which git ran.
    pub path: &'a [u8],
    pub mode: &'a [u8],
    pub object: &'a [u8],
}

impl<'a> TreeEntry<'a> {
    /// Parses `MODE TYPE OBJECT\tPATH`.
    fn parse(record: &'a [u8]) -> Option<Self> {
        let tab = memchr::memchr(b'\t', record)?;
        let (mode, rest) = record[..tab].split_at_checked(6)?;
        let object = rest
            .strip_prefix(b" blob ")
            .or_else(|| rest.strip_prefix(b" commit "))?;
        Some(Self {
            path: &record[tab + 1..],
            mode,
            object,
        })
    }

    pub fn kind(&self) -> Kind {
        match self.mode {
            b"120000" => Kind::Link,
            b"100755" => Kind::Executable,
            _ => Kind::File,
        }
    }

    pub fn is_gitattributes(&self) -> bool {
        self.path.ends_with(b".gitattributes")
    }

    /// If this is a `.gitignore` that git would read, returns its folder, empty or ending with `/`.
    fn gitignore_folder(&self) -> Option<&'a [u8]> {
        let folder = self.path.strip_suffix(b".gitignore")?;
        let is_whole_name = folder.is_empty() || folder.ends_with(b"/");
        (is_whole_name && self.kind() != Kind::Link).then_some(folder)
    }
}
