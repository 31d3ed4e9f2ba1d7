//! What a turn has done to the user's own work: destroyed some of it, or switched branch.

use serde::{Deserialize, Serialize};

const MAX_NAMED_PATHS: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LostWork {
    /// The files whose uncommitted content is gone, and is in a checkpoint.
    pub restorable: Vec<String>,
    /// The options of `restore` that name that checkpoint.
    pub checkpoint: String,
    /// The ignored, secret or very large files that are gone, and are in none.
    pub unsaved: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchSwitch {
    pub from: String,
    pub to: String,
}

impl LostWork {
    /// Says what was destroyed, and how to get it back from goal `id`. It is empty if nothing was.
    pub fn sentences(&self, id: &str) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.restorable.is_empty() {
            let paths = self.restorable.iter().map(String::as_str);
            let arguments = shlex::try_join(paths)
                .ok()
                .filter(|_| self.restorable.len() <= MAX_NAMED_PATHS);
            sentences.push(format!(
                "The worker destroyed work that you had not committed: {}. \
                 `goalpost restore {id} {} -- {}` puts back your version.",
                first_few(&self.restorable),
                self.checkpoint,
                arguments.as_deref().unwrap_or("PATH...")
            ));
        }
        if !self.unsaved.is_empty() {
            sentences.push(format!(
                "The worker removed or moved ignored or secret files, which no checkpoint keeps: {}.",
                first_few(&self.unsaved)
            ));
        }
        sentences
    }
}

impl BranchSwitch {
    pub fn sentence(&self) -> String {
        format!(
            "The checkout was switched from {} to {} in mid-goal, so whatever differs between \
             those branches counts as this goal's changes.",
            self.from, self.to
        )
    }
}

pub fn first_few(paths: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut paths = paths.into_iter().map(|path| path.as_ref().to_owned());
    let named: Vec<_> = paths.by_ref().take(MAX_NAMED_PATHS).collect();
    let named = named.join(", ");
    match paths.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
