//! The workspace's `.env` files. A test or a worker that loads one prints its values as readily as the environment's.

use std::path::{Path, PathBuf};

use crate::transcript::decode;
use crate::workspace::{is_generated, is_secret};

/// Enough for `apps/web/.env`. Looking through a whole tree would slow every command.
const LISTED_LEVELS: usize = 2;
const MAX_FOLDERS: usize = 2000;
const MAX_BYTES: u64 = 1 << 20;

pub fn variables(root: &Path) -> Vec<(String, String)> {
    // The parser would expand a `$`, which in a password is meant as it stands.
    let (dollar, stand_in) = ("$", "\u{e000}");
    let texts =
        files(root).into_iter().filter_map(|file| Some(decode(&std::fs::read(file).ok()?).replace(dollar, stand_in)));
    let variables = texts.flat_map(|text| dotenvy::from_read_iter(text.as_bytes()).flatten().collect::<Vec<_>>());
    variables.map(|(name, value)| (name, value.replace(stand_in, dollar))).collect()
}

fn files(root: &Path) -> Vec<PathBuf> {
    let (mut files, mut folders) = (Vec::new(), vec![root.to_owned()]);
    for _ in 0..LISTED_LEVELS {
        let listed = std::mem::take(&mut folders).into_iter().filter(|folder| folder == root || !is_generated(folder));
        for entry in listed.filter_map(|folder| std::fs::read_dir(folder).ok()).flatten().flatten() {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.extend((name.contains(".env") && is_secret(&name)).then(|| entry.path()));
            } else if !name.starts_with('.') && folders.len() < MAX_FOLDERS {
                folders.push(entry.path());
            }
        }
    }
    files.extend(folders.iter().flat_map(|folder| [folder.join(".env"), folder.join(".env.local")]));
    files.retain(|file| file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_BYTES));
    files.sort();
    files
}
