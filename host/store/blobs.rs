//! Bytes that are too many to hold in memory: command output and baseline files.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Span {
    offset: u64,
    size: u64,
}

/// Many blobs in one file, so that thousands of them cost one descriptor.
#[derive(Debug)]
pub struct BlobFile {
    file: Arc<File>,
    /// Where it is, for a message.
    place: PathBuf,
    blob_start: u64,
    end: u64,
}

impl BlobFile {
    /// Has no name on disk, so a crash leaves nothing behind.
    pub fn temporary() -> Result<Self> {
        Ok(Self::over(
            tempfile::tempfile().context("cannot create a temporary file")?,
            &std::env::temp_dir(),
        ))
    }

    pub fn create(path: &Path) -> Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path);
        Ok(Self::over(
            file.with_context(|| format!("cannot create {}", path.display()))?,
            path,
        ))
    }

    /// For reading only.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::over(fs_err::File::open(path)?.into(), path))
    }

    fn over(file: File, place: &Path) -> Self {
        Self {
            file: Arc::new(file),
            place: place.to_owned(),
            blob_start: 0,
            end: 0,
        }
    }

    /// What was written since the last blob was finished.
    pub fn finish_blob(&mut self) -> Blob {
        let offset = std::mem::replace(&mut self.blob_start, self.end);
        self.blob(Span {
            offset,
            size: self.end - offset,
        })
    }

    pub fn add(&mut self, bytes: &[u8]) -> io::Result<Blob> {
        self.write_all(bytes)?;
        Ok(self.finish_blob())
    }

    pub fn copy(&mut self, blob: &Blob) -> io::Result<Blob> {
        const CHUNK: usize = 1 << 20;
        for offset in (0..blob.size()).step_by(CHUNK) {
            self.write_all(&blob.read(offset, CHUNK)?)?;
        }
        Ok(self.finish_blob())
    }

    pub fn blob(&self, span: Span) -> Blob {
        Blob {
            file: Arc::clone(&self.file),
            span,
        }
    }

    pub fn size(&self) -> u64 {
        self.end
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

impl Write for BlobFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write_at(bytes, self.end).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot write to {}: {error}", self.place.display()),
            )
        })?;
        self.end += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Blob {
    file: Arc<File>,
    span: Span,
}

impl Blob {
    pub fn size(&self) -> u64 {
        self.span.size
    }

    pub fn span(&self) -> Span {
        self.span
    }

    /// Gives fewer than `length` bytes only at the end.
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let offset = offset.min(self.span.size);
        let left = usize::try_from(self.span.size - offset).unwrap_or(usize::MAX);
        let mut bytes = vec![0; length.min(left)];
        self.file
            .read_exact_at(&mut bytes, self.span.offset + offset)?;
        Ok(bytes)
    }
}
