//! Finds goalpost's own folders and output files, which may lie inside the workspace and are not the user's work.

use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::Environment;
use crate::store::{self, Document, GoalDir};

/// A device and an inode.
type FileId = (u64, u64);

const STREAMS: [&str; 2] = ["/dev/stdout", "/dev/stderr"];
const OUTPUT_FILE: &str = "own-output.json";
/// The first search may come before the rest of the pipeline has opened its files.
const MAX_SEARCHES: u32 = 3;

fn id(metadata: &Metadata) -> FileId {
    (metadata.dev(), metadata.ino())
}

/// A file that takes goalpost's output.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Output {
    id: FileId,
    path: PathBuf,
}

impl Output {
    /// `link` is an open file's name in `/dev` or `/proc`.
    fn behind(link: &Path) -> Option<Self> {
        let metadata = link.metadata().ok().filter(Metadata::is_file)?;
        Some(Self {
            id: id(&metadata),
            path: link.canonicalize().ok()?,
        })
    }

    /// Renamed or linked, it could take the place of a file that a check must see.
    fn is_in_place(&self) -> bool {
        self.path
            .metadata()
            .is_ok_and(|now| id(&now) == self.id && now.nlink() == 1)
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Outputs(Vec<Output>);

impl Document for Outputs {
    const VERSION: u32 = 1;
}

pub struct OwnFiles {
    folders: Vec<FileId>,
    outputs: Vec<Output>,
    /// How many of the outputs have been stored with a goal.
    saved: usize,
    searches: u32,
}

impl OwnFiles {
    /// The state, the cache, and the file of `goalpost run > run.log`.
    pub fn find(environment: &Environment) -> Self {
        let folders = [&environment.state_folder, &environment.cache_folder];
        for folder in folders {
            // They must exist to be recognised. Where they cannot be made, nothing will be put in them.
            let _ = store::create_private_dir(folder);
        }
        Self {
            folders: folders
                .iter()
                .filter_map(|folder| folder.metadata().ok())
                .map(|folder| id(&folder))
                .collect(),
            outputs: STREAMS
                .iter()
                .filter_map(|stream| Output::behind(Path::new(stream)))
                .collect(),
            saved: 0,
            searches: 0,
        }
    }

    pub fn ids(&self) -> Vec<FileId> {
        let outputs = self.outputs.iter().filter(|output| output.is_in_place());
        outputs
            .map(|output| output.id)
            .chain(self.folders.iter().copied())
            .collect()
    }

    fn add(&mut self, outputs: Vec<Output>) {
        for output in outputs {
            if !self.outputs.contains(&output) {
                self.outputs.push(output);
            }
        }
    }

    /// Adds those that the rest of the pipeline writes, as in `goalpost run | ts | tee run.log`.
    pub fn add_piped(&mut self) {
        if self.searches < MAX_SEARCHES {
            self.searches += 1;
            self.add(piped());
        }
    }

    /// Adds those of the runs of `goal`, so that a later command sees the files as they did.
    pub fn recall(&mut self, goal: &GoalDir) {
        let Outputs(stored) = store::load(&goal.file(OUTPUT_FILE))
            .ok()
            .flatten()
            .unwrap_or_default();
        self.add(stored);
    }

    /// A failure only lets a later command see a log file.
    pub fn keep(&mut self, goal: &GoalDir, workspace: &Path) {
        let inside: Vec<Output> = self
            .outputs
            .iter()
            .filter(|output| output.path.starts_with(workspace))
            .cloned()
            .collect();
        if inside.len() > self.saved {
            self.saved = inside.len();
            let _ = store::save(&goal.file(OUTPUT_FILE), &Outputs(inside));
        }
    }
}

/// It takes a `/proc` to find the other end of a pipe.
fn piped() -> Vec<Output> {
    let streams = STREAMS
        .iter()
        .filter_map(|stream| std::fs::metadata(stream).ok());
    let mut pipes: Vec<FileId> = streams
        .filter(|stream| stream.file_type().is_fifo())
        .map(|pipe| id(&pipe))
        .collect();
    if pipes.is_empty() {
        return Vec::new();
    }
    let mut readers = processes_by_stdin();
    let mut files = Vec::new();
    while let Some(pipe) = pipes.pop() {
        for (_, process) in readers.extract_if(.., |(stdin, _)| *stdin == pipe) {
            for link in open_for_writing(&process) {
                files.extend(Output::behind(&link));
                pipes.extend(
                    link.metadata()
                        .ok()
                        .filter(|output| output.file_type().is_fifo())
                        .map(|pipe| id(&pipe)),
                );
            }
        }
    }
    files
}

/// Each process whose stdin is a pipe, as its folder in `/proc`.
fn processes_by_stdin() -> Vec<(FileId, PathBuf)> {
    let with_stdin = |process: std::fs::DirEntry| {
        process.file_name().to_str()?.parse::<u32>().ok()?;
        let stdin = process
            .path()
            .join("fd/0")
            .metadata()
            .ok()
            .filter(|stdin| stdin.file_type().is_fifo())?;
        Some((id(&stdin), process.path()))
    };
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(with_stdin)
        .collect()
}

fn open_for_writing(process: &Path) -> impl Iterator<Item = PathBuf> {
    let descriptors = std::fs::read_dir(process.join("fd"))
        .into_iter()
        .flatten()
        .flatten();
    // The link's own permissions are those that the file was opened with.
    let is_written =
        |link: &std::fs::DirEntry| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0);
    descriptors.filter(is_written).map(|link| link.path())
}
