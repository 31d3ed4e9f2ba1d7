//! Follows goalpost's output through a shell pipeline, to the files that it ends in.
//!
//! The other end of a pipe can be found only through `/proc`, so elsewhere this finds nothing.

use std::fs::{DirEntry, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

/// A device and an inode.
pub(super) type FileId = (u64, u64);

pub(super) const STREAMS: [&str; 2] = ["/dev/stdout", "/dev/stderr"];
const OWNER_CAN_WRITE: u32 = 0o200;

pub(super) fn file_id(metadata: &Metadata) -> FileId {
    (metadata.dev(), metadata.ino())
}

/// Everything that the later commands of the pipeline have open for writing, as links in `/proc`.
pub(super) fn files_written_downstream() -> Vec<PathBuf> {
    let mut pipes: Vec<FileId> = STREAMS
        .into_iter()
        .map(Path::new)
        .filter_map(pipe_at)
        .collect();
    if pipes.is_empty() {
        return Vec::new();
    }
    let mut readers = processes_reading_pipes();
    let mut written = Vec::new();
    while let Some(pipe) = pipes.pop() {
        for (_, process) in readers.extract_if(.., |(stdin, _)| *stdin == pipe) {
            for link in open_for_writing(&process) {
                pipes.extend(pipe_at(&link));
                written.push(link);
            }
        }
    }
    written
}

fn pipe_at(link: &Path) -> Option<FileId> {
    let metadata = link.metadata().ok()?;
    metadata.file_type().is_fifo().then(|| file_id(&metadata))
}

/// Each process whose stdin is a pipe: that pipe, and the process's folder in `/proc`.
fn processes_reading_pipes() -> Vec<(FileId, PathBuf)> {
    let with_stdin = |entry: DirEntry| {
        // Only the folder of a process has a number for its name.
        entry.file_name().to_str()?.parse::<u32>().ok()?;
        Some((pipe_at(&entry.path().join("fd/0"))?, entry.path()))
    };
    entries_of(Path::new("/proc"))
        .filter_map(with_stdin)
        .collect()
}

fn open_for_writing(process: &Path) -> impl Iterator<Item = PathBuf> {
    // The permissions of a descriptor's link are the mode that the file was opened with.
    let is_written = |link: &DirEntry| {
        link.metadata()
            .is_ok_and(|link| link.mode() & OWNER_CAN_WRITE != 0)
    };
    entries_of(&process.join("fd"))
        .filter(is_written)
        .map(|link| link.path())
}

fn entries_of(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}
