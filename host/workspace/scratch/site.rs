//! Finds a place for a scratch copy, and clears it afterwards.
//!
//! A workspace's copies are all made at the same path, because compilers key their caches by path.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::store::create_private_dir;
use crate::workspace::Workspace;
use crate::workspace::paths::path_bytes;

const CACHE_KIND: &str = "reruns-1";
const LOCK_FILE: &str = "lock";
const TREE_FOLDER: &str = "tree";
/// Unlike `/tmp`, this is on disk.
const VISIBLE_PLACE: &str = "/var/tmp";
/// Linux sets this flag, `ST_NOEXEC`, for a file system that runs no programs. macOS has no such flag.
const NO_EXEC: u64 = 8;
/// The build cache of a workspace that has had no rerun for this long is deleted.
const MAX_IDLE: Duration = Duration::from_hours(7 * 24);
/// A folder above the workspace with more entries than this is not a part of the project.
const MAX_NEIGHBOURS: usize = 500;

pub enum Site {
    Cached {
        folder: PathBuf,
        tree: PathBuf,
        _lock: File,
    },
    /// The cache cannot be written, or another goalpost is using it.
    Temporary(TempDir),
}

impl Site {
    pub fn claim(workspace: &Workspace) -> Result<Self> {
        let key = path_bytes(&workspace.root);
        let folder = workspace.cache.path(CACHE_KIND, &[key]);
        clear_abandoned(folder.parent().unwrap_or(&folder));
        if create_private_dir(&folder).is_ok()
            // Tools print the real path, which has to be recognised in their output.
            && let Ok(folder) = folder.canonicalize()
            && !folder.starts_with(&workspace.root)
            && let Ok(lock) = File::create(folder.join(LOCK_FILE))
            && lock.try_lock().is_ok()
            && let Some(tree) = create_tree(&folder, &workspace.root)
        {
            return Ok(Self::Cached {
                folder,
                tree,
                _lock: lock,
            });
        }
        let temporary = tempfile::Builder::new()
            .prefix("goalpost-rerun-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in(fs_err::canonicalize(std::env::temp_dir())?)
            .context("cannot create a folder for a copy of the workspace")?;
        Ok(Self::Temporary(temporary))
    }

    pub fn folder(&self) -> &Path {
        match self {
            Self::Cached { folder, .. } => folder,
            Self::Temporary(folder) => folder.path(),
        }
    }

    pub fn tree(&self) -> PathBuf {
        match self {
            Self::Cached { tree, .. } => tree.clone(),
            Self::Temporary(folder) => folder.path().join(TREE_FOLDER),
        }
    }

    /// Makes an empty folder that stands for `root`, with links to all that lies around `root`.
    /// Paths such as `../shared`, and a parent's `node_modules`, then work as in the workspace.
    pub fn mirror(&self, root: &Path) -> Result<PathBuf> {
        let mut real = PathBuf::from("/");
        let mut mirrored = self.tree();
        for component in root.components() {
            let Component::Normal(name) = component else {
                continue;
            };
            real.push(name);
            mirrored.push(name);
            fs_err::create_dir_all(&mirrored)?;
            link_neighbours(&real, &mirrored)?;
        }
        Ok(mirrored)
    }
}

/// Making a folder fails if it is there already, so the one that this returns is not another user's.
fn create_tree(folder: &Path, workspace: &Path) -> Option<PathBuf> {
    let mut places = tree_places(folder).filter(|tree| !tree.starts_with(workspace));
    places.find(|tree| DirBuilder::new().mode(0o700).create(tree).is_ok())
}

/// Yields the places for the copy of the site in `folder`, the best first.
///
/// Many programs treat a path with a hidden folder in it, such as `~/.cache`, as off limits: Express
/// serves no file from there, and globs skip it. So such a site has its copy elsewhere.
fn tree_places(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_hidden = folder
        .iter()
        .any(|name| name.as_encoded_bytes().starts_with(b"."));
    let runs_programs = |place: &PathBuf| {
        rustix::fs::statvfs(place).is_ok_and(|mount| mount.f_flag.bits() & NO_EXEC == 0)
    };
    let name = format!(
        "goalpost-copy-{}",
        &blake3::hash(path_bytes(folder)).to_hex()[..16]
    );
    let place = Path::new(VISIBLE_PLACE).canonicalize().ok();
    let visible = place.filter(|place| is_hidden && runs_programs(place));
    visible
        .map(|place| place.join(name))
        .into_iter()
        .chain([folder.join(TREE_FOLDER)])
}

/// Puts a link beside `copy` to each thing that lies beside `real`.
pub fn link_neighbours(real: &Path, copy: &Path) -> Result<()> {
    let listing = std::fs::read_dir(real.with_file_name(""))
        .into_iter()
        .flatten()
        .flatten();
    let neighbours: Vec<_> = listing.take(MAX_NEIGHBOURS + 1).collect();
    if neighbours.len() > MAX_NEIGHBOURS {
        return Ok(());
    }
    for neighbour in neighbours {
        let name = neighbour.file_name();
        // With a link to `.git`, a git in the copy would write to the real repository.
        if Some(&*name) != real.file_name() && name != ".git" {
            symlink(neighbour.path(), copy.with_file_name(name))?;
        }
    }
    Ok(())
}

impl Drop for Site {
    fn drop(&mut self) {
        remove_folder(&self.tree());
    }
}

/// Removes the copies that a killed goalpost left behind, and the build caches that are not used.
fn clear_abandoned(sites: &Path) {
    let Ok(sites) = sites.canonicalize().and_then(std::fs::read_dir) else {
        return;
    };
    for site in sites.flatten() {
        let Ok(lock) = File::open(site.path().join(LOCK_FILE)) else {
            continue;
        };
        if lock.try_lock().is_err() {
            continue;
        }
        let last_used = lock.metadata().and_then(|metadata| metadata.modified());
        let idle = last_used.ok().and_then(|time| time.elapsed().ok());
        tree_places(&site.path()).for_each(|tree| remove_folder(&tree));
        if idle.is_some_and(|idle| idle > MAX_IDLE) {
            remove_folder(&site.path());
        }
    }
}

/// Removes `folder` even if a test has left a read-only folder in it. It follows no link.
pub fn remove_folder(folder: &Path) {
    if std::fs::remove_dir_all(folder).is_ok()
        || !folder.symlink_metadata().is_ok_and(|it| it.is_dir())
    {
        return;
    }
    make_writable(folder);
    if let Err(error) = fs_err::remove_dir_all(folder) {
        tracing::debug!(%error, "a copy was not removed");
    }
}

fn make_writable(folder: &Path) {
    let _ = std::fs::set_permissions(folder, PermissionsExt::from_mode(0o700));
    for child in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if child.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&child.path());
        }
    }
}
