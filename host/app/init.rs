//! The workspace's own config: writing a first one, and reading the names of its saved goals.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::App;
use crate::config::Project;
use crate::hint::hinted;
use crate::plan::Detected;
use crate::text::terminal::single_line;
use crate::workspace::CONFIG_FILE;

pub struct WrittenConfig {
    pub path: PathBuf,
    pub text: String,
    /// A linter was detected, and is in the file only as a comment.
    pub has_unused_linter: bool,
}

pub struct SavedGoal {
    pub name: String,
    pub condition: String,
}

impl App {
    /// Writes the config that a workspace without one runs on. `with_linter` skips the question.
    pub fn init(&self, with_linter: bool) -> Result<WrittenConfig> {
        let root = &self.location.root;
        let path = root.join(CONFIG_FILE);
        if path.symlink_metadata().is_ok() || Project::source_in(root)?.is_some() {
            return Err(hinted(
                format!("{} exists already", path.display()),
                "edit it, or move it away and run `goalpost init` again",
            ));
        }
        let detected = Detected::in_workspace(root);
        let linters = single_line(&detected.linters().join("`, `"), 1000);
        let has_linter = !linters.is_empty();
        let question = format!("Also allow no new problems from `{linters}`?");
        let with_linter = with_linter || (has_linter && self.console.confirm(&question)?);
        let text = detected.config(with_linter);
        fs_err::File::create_new(&path)?.write_all(text.as_bytes())?;
        Ok(WrittenConfig {
            path,
            text,
            has_unused_linter: has_linter && !with_linter,
        })
    }

    /// A pack's goals are left out, so that this needs no download. A broken config has none.
    pub fn saved_goals(&self) -> Vec<SavedGoal> {
        let source = Project::source_in(&self.location.root).ok().flatten();
        let config = source.and_then(|source| Project::parse(&source).ok());
        let goals = config.unwrap_or_default().goals.into_iter();
        goals
            .map(|(name, goal)| SavedGoal {
                name,
                condition: self.location.mask(&goal.condition),
            })
            .collect()
    }
}
