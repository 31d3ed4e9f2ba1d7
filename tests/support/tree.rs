//! Reads a folder whole, to compare it with another.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::Project;

/// Each file's mode, with its type, and its bytes or its link's target.
pub type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

impl Project {
    /// Leaves out `.git`.
    pub fn tree(&self, folder: &str) -> Tree {
        let root = self.path(folder);
        let walk = ignore::WalkBuilder::new(&root)
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        let mut tree = Tree::new();
        for entry in walk
            .map(Result::unwrap)
            .filter(|entry| !entry.file_type().unwrap().is_dir())
        {
            let path = entry.path();
            let content = match path.read_link() {
                Ok(target) => target.into_os_string().into_vec(),
                Err(_) => std::fs::read(path).unwrap(),
            };
            let mode = path.symlink_metadata().unwrap().permissions().mode();
            tree.insert(
                path.strip_prefix(&root).unwrap().to_owned(),
                (mode, content),
            );
        }
        tree
    }
}
