//! Reads one file, and says which state of it was read.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use super::{ContentId, Entry, Kind, Stamp};

/// Follows no link, and does not wait on a FIFO that has taken the file's place.
fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// The content, and the stamp from after it was read.
pub fn read(root: &Path, entry: &Entry) -> io::Result<(Vec<u8>, Stamp)> {
    let path = root.join(entry.disk_path());
    if entry.kind == Kind::Link {
        return Ok((
            std::fs::read_link(&path)?.into_os_string().into_vec(),
            Stamp::of(&entry.path, &path.symlink_metadata()?),
        ));
    }
    let (file, mut bytes) = (
        open(&path)?,
        Vec::with_capacity(usize::try_from(entry.size).unwrap_or_default()),
    );
    // A file that has grown shows in the stamp, so finding its end would only cost another call.
    (&file).take(entry.size).read_to_end(&mut bytes)?;
    let metadata = file.metadata()?;
    if metadata.len() != entry.size {
        return Err(io::Error::other("its size has changed"));
    }
    Ok((bytes, Stamp::of(&entry.path, &metadata)))
}

pub fn hash(root: &Path, entry: &Entry) -> io::Result<(ContentId, Stamp)> {
    if entry.kind == Kind::Link {
        return read(root, entry).map(|(target, stamp)| (ContentId::of(&target), stamp));
    }
    let file = open(&root.join(entry.disk_path()))?;
    let mut hasher = ContentId::hasher(entry.size);
    let mut buffer = vec![0; usize::try_from(entry.size.min(1 << 16)).unwrap_or_default()];
    let mut rest = (&file).take(entry.size);
    while let count @ 1.. = rest.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok((
        ContentId::finish(hasher),
        Stamp::of(&entry.path, &file.metadata()?),
    ))
}

/// Like git, this takes a file for text when its start has no NUL.
pub fn is_text(root: &Path, entry: &Entry) -> bool {
    let mut start = Vec::new();
    let read = open(&root.join(entry.disk_path()))
        .and_then(|file| file.take(8000).read_to_end(&mut start));
    read.is_ok() && !start.contains(&0)
}
