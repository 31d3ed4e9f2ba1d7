//! Keeps goalpost's own folders and output files out of snapshots. They may lie inside the
//! workspace, as in `goalpost run > run.log`, and are not the worker's doing.

use std::cell::{Cell, RefCell};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pipeline::{self, FileId, STREAMS, file_id};
use crate::config::Environment;
use crate::store::{self, Document, GoalDir};
use crate::workspace::Workspace;

const FILE: &str = "own-output.json";
/// The search is repeated, because it may come before the rest of a pipeline has opened its files.
const MAX_SEARCHES: u32 = 3;

/// A file that goalpost's output goes to.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct OutputFile {
    id: FileId,
    path: PathBuf,
}

impl OutputFile {
    /// `path` may be a link, such as an open file's name in `/dev` or `/proc`.
    fn at(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(Metadata::is_file)?;
        Some(Self {
            id: file_id(&metadata),
            path: path.canonicalize().ok()?,
        })
    }

    /// A file that was renamed or linked could take the place of one that a check must see.
    fn is_in_place(&self) -> bool {
        self.path
            .metadata()
            .is_ok_and(|now| file_id(&now) == self.id && now.nlink() == 1)
    }
}

#[derive(Default, Serialize, Deserialize)]
struct StoredOutputs(Vec<OutputFile>);

impl Document for StoredOutputs {
    const VERSION: u32 = 1;
}

pub struct OwnFiles {
    workspace: Arc<Workspace>,
    folders: Vec<FileId>,
    outputs: RefCell<Vec<OutputFile>>,
    /// How many of the outputs have been stored with a goal.
    saved: Cell<usize>,
    searches: Cell<u32>,
}

impl OwnFiles {
    /// Leaves out the state folder, the cache, the log, and the files behind stdout and stderr.
    pub fn exclude_from(
        workspace: &Arc<Workspace>,
        environment: &Environment,
        log_file: Option<&Path>,
    ) -> Self {
        let mut folders = Vec::new();
        for folder in [&environment.state_folder, &environment.cache_folder] {
            // A folder must exist to have an inode. One that cannot be created will hold nothing.
            let _ = store::create_private_dir(folder);
            folders.extend(folder.metadata().as_ref().map(file_id));
        }
        let own_files = Self {
            workspace: Arc::clone(workspace),
            folders,
            outputs: RefCell::default(),
            saved: Cell::new(0),
            searches: Cell::new(0),
        };
        let outputs = STREAMS.into_iter().map(Path::new).chain(log_file);
        own_files.add(outputs.filter_map(OutputFile::at));
        own_files
    }

    /// Also leaves out the files that the rest of the pipeline writes, as in
    /// `goalpost run | ts | tee run.log`. With a `goal`, it stores the list for later commands.
    pub fn refresh(&self, goal: Option<&GoalDir>) {
        let mut written = Vec::new();
        if self.searches.get() < MAX_SEARCHES {
            self.searches.update(|searches| searches + 1);
            written = pipeline::files_written_downstream();
        }
        self.add(written.iter().filter_map(|link| OutputFile::at(link)));
        if let Some(goal) = goal {
            self.save(goal);
        }
    }

    /// Also leaves out the outputs of the earlier runs of `goal`, to see the files as they did.
    pub fn add_outputs_of(&self, goal: &GoalDir) {
        let StoredOutputs(stored) = store::load(&goal.file(FILE))
            .ok()
            .flatten()
            .unwrap_or_default();
        self.add(stored);
    }

    fn add(&self, more: impl IntoIterator<Item = OutputFile>) {
        let mut outputs = self.outputs.borrow_mut();
        for output in more {
            if !outputs.contains(&output) {
                outputs.push(output);
            }
        }
        let in_place = outputs.iter().filter(|output| output.is_in_place());
        let ids = in_place
            .map(|output| output.id)
            .chain(self.folders.iter().copied());
        self.workspace.set_own_files(ids.collect());
    }

    fn save(&self, goal: &GoalDir) {
        let mut inside = self.outputs.borrow().clone();
        inside.retain(|output| output.path.starts_with(&self.workspace.root));
        if inside.len() > self.saved.get() {
            self.saved.set(inside.len());
            // If this fails, the only harm is that a later command sees a log file.
            let _ = store::save(&goal.file(FILE), &StoredOutputs(inside));
        }
    }
}
