//! The files of one commit. They never change, so git is asked only once.

use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result};

use super::git::{Git, TreeEntry, records};
use super::git_objects::Objects;
use super::{Kind, Workspace};
use crate::store::Cache;
use crate::text::encoding::decode;

const LISTING_CACHE: &str = "trees-1";
const EXTRAS_CACHE: &str = "tree-extras-2";
const SUBMODULE: &[u8] = b"160000";

pub struct Tree {
    /// As `git ls-tree` gives it, which is quicker to go through again than to take apart.
    listing: Vec<u8>,
    /// Paths, with their commits.
    pub submodules: Vec<(Vec<u8>, String)>,
    /// The text of each `.gitignore`, by its folder.
    pub ignores: Vec<(Vec<u8>, Vec<u8>)>,
    /// When the commit was made, in seconds since 1970.
    pub time: i64,
}

impl Tree {
    /// `None` where there is no repository, or no commit yet.
    pub fn of_head(workspace: &Workspace) -> Result<Option<Self>> {
        let Some(git) = Git::open(&workspace.root)? else {
            return Ok(None);
        };
        git.head()?
            .map(|head| Self::of(&git, &head, &workspace.cache))
            .transpose()
    }

    pub fn of(git: &Git, commit: &str, cache: &Cache) -> Result<Self> {
        let key = [
            git.inside_repository().as_os_str().as_bytes(),
            commit.as_bytes(),
        ];
        if let Some((listing, (submodules, ignores, time))) = cache
            .read(LISTING_CACHE, &key)
            .zip(cache.load(EXTRAS_CACHE, &key))
        {
            return Ok(Self {
                listing,
                submodules,
                ignores,
                time,
            });
        }
        let (listing, time) = rayon::join(
            || git.ask(&["ls-tree", "-rz", commit]),
            || git.commit_time(commit),
        );
        let (listing, time) = (listing?, time?);
        let (mut submodules, mut ignores, mut objects) =
            (Vec::new(), Vec::new(), Objects::open(git.folder())?);
        for record in records(&listing) {
            let file = TreeEntry::parse(record).context("git listed a tree in an unknown form")?;
            let folder = file
                .path
                .strip_suffix(b".gitignore")
                .filter(|folder| folder.is_empty() || folder.ends_with(b"/"));
            if file.mode == SUBMODULE {
                submodules.push((file.path.to_vec(), decode(file.object).into_owned()));
            } else if let Some(folder) = folder.filter(|_| file.kind() != Kind::Link) {
                let text = objects.read(&decode(file.object))?;
                let text = text.with_context(|| {
                    format!("git lacks {} of commit {commit}", decode(file.path))
                })?;
                ignores.push((folder.to_vec(), text));
            }
        }
        cache.write(LISTING_CACHE, &key, &listing);
        cache.save(EXTRAS_CACHE, &key, &(&submodules, &ignores, time));
        Ok(Self {
            listing,
            submodules,
            ignores,
            time,
        })
    }

    pub fn most_files(&self) -> usize {
        memchr::memchr_iter(0, &self.listing).count()
    }

    /// Sorted by the bytes of their paths.
    pub fn files(&self) -> impl Iterator<Item = TreeEntry<'_>> {
        records(&self.listing)
            .filter_map(TreeEntry::parse)
            .filter(|file| file.mode != SUBMODULE)
    }
}
