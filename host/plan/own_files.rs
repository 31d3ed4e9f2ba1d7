//! Finds goalpost's own folders and output files, which may lie inside the workspace and are not the user's work.

use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::config::Environment;

/// A device and an inode.
type FileId = (u64, u64);

const STREAMS: [&str; 2] = ["/dev/stdout", "/dev/stderr"];

fn id(metadata: &Metadata) -> FileId {
    (metadata.dev(), metadata.ino())
}

/// The state, the cache, and the file of `goalpost run > run.log`.
pub fn direct(environment: &Environment) -> Vec<FileId> {
    let folders = [&environment.state_folder, &environment.cache_folder];
    for folder in folders {
        // They must exist to be recognised. Where they cannot be made, nothing will be put in them.
        let _ = crate::store::create_private_dir(folder);
    }
    let paths = folders.into_iter().map(PathBuf::as_path).chain(STREAMS.map(Path::new));
    paths.filter_map(|path| path.metadata().ok()).map(|metadata| id(&metadata)).collect()
}

/// The files that the rest of goalpost's pipeline writes, as in `goalpost run | ts | tee run.log`. It takes a `/proc`.
pub fn piped() -> Vec<FileId> {
    let streams = STREAMS.iter().filter_map(|stream| std::fs::metadata(stream).ok());
    let mut pipes: Vec<FileId> = streams.filter(|stream| stream.file_type().is_fifo()).map(|pipe| id(&pipe)).collect();
    if pipes.is_empty() {
        return Vec::new();
    }
    let mut readers = processes_by_stdin();
    let mut files = Vec::new();
    while let Some(pipe) = pipes.pop() {
        for (_, process) in readers.extract_if(.., |(stdin, _)| *stdin == pipe) {
            for output in open_for_writing(&process) {
                if output.is_file() {
                    files.push(id(&output));
                } else if output.file_type().is_fifo() {
                    pipes.push(id(&output));
                }
            }
        }
    }
    files
}

/// Each process whose stdin is a pipe, as its folder in `/proc`.
fn processes_by_stdin() -> Vec<(FileId, PathBuf)> {
    let with_stdin = |process: std::fs::DirEntry| {
        process.file_name().to_str()?.parse::<u32>().ok()?;
        let stdin = process.path().join("fd/0").metadata().ok().filter(|stdin| stdin.file_type().is_fifo())?;
        Some((id(&stdin), process.path()))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_stdin).collect()
}

fn open_for_writing(process: &Path) -> impl Iterator<Item = Metadata> {
    let descriptors = std::fs::read_dir(process.join("fd")).into_iter().flatten().flatten();
    // The link's own permissions are those that the file was opened with.
    let is_written = |link: &std::fs::DirEntry| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0);
    descriptors.filter(is_written).filter_map(|link| link.path().metadata().ok())
}
