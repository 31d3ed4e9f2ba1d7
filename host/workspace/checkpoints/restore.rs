//! Puts the files of a checkpoint back in the workspace.

use anyhow::{Result, ensure};

use super::Checkpoints;
use crate::store::Durability;
use crate::workspace::changes::{Difference, differences};
use crate::workspace::paths::as_path;
use crate::workspace::{Snapshot, writer};

#[derive(Default)]
pub struct Restored {
    pub changed: Vec<String>,
    /// Why each of the other files that differ was left as it is.
    pub problems: Vec<String>,
}

impl Checkpoints {
    /// Undoes those differences between checkpoint `number` and `present` that are `wanted`. Save
    /// `present` first, because a file whose content no checkpoint has is left alone.
    pub fn restore(
        &self,
        number: usize,
        present: &Snapshot,
        wanted: impl Fn(&Difference<'_>) -> bool,
    ) -> Restored {
        let target = self.files(number);
        let mut differing: Vec<_> = differences(present, &target).filter(wanted).collect();
        // Removals go first, since a file may be in the way of a folder, or a folder of a file.
        differing.sort_by_key(|difference| difference.after.is_some());
        let root = &self.workspace.root;
        let private = self.chain[0]
            .private_folders
            .iter()
            .map(|(folder, mode)| (root.join(as_path(folder)), *mode));
        let missing_private: Vec<_> = private
            .filter(|(folder, _)| folder.symlink_metadata().is_err())
            .collect();
        let mut restored = Restored::default();
        for difference in differing {
            match self.restore_file(difference, present) {
                Ok(()) => restored.changed.push(difference.path().to_owned()),
                Err(error) => restored.problems.push(format!("{error:#}")),
            }
        }
        for folder in &self.chain[number].empty_folders {
            writer::create_folder(root, as_path(folder));
        }
        for (folder, mode) in missing_private {
            writer::set_folder_mode(&folder, mode);
        }
        restored.changed.sort();
        restored
    }

    fn restore_file(&self, difference: Difference<'_>, present: &Snapshot) -> Result<()> {
        let root = &self.workspace.root;
        if let Some(now) = difference.before {
            let why = if now.is_hidden() {
                "may hold a secret"
            } else {
                "is too large or cannot be read"
            };
            ensure!(
                self.has_content(now) || !difference.is_in_content(),
                "{} {why}, so no checkpoint could keep it",
                now.path
            );
        }
        let Some(wanted) = difference.after else {
            return writer::remove(root, difference.entry());
        };
        let bytes = self.read(wanted, present)?;
        writer::write(
            root,
            wanted,
            &bytes,
            difference.before,
            Durability::Unsynced,
        )
    }
}
