//! Keeps content that may be too large for memory on disk: command output and baseline files.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The position of a blob in its file. It can be stored, and later passed to [`BlobFile::blob`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Span {
    offset: u64,
    size: u64,
}

/// Holds many blobs one after another, so that thousands of them need only one file descriptor.
#[derive(Debug)]
pub struct BlobFile {
    file: Arc<File>,
    /// The path that an error names. For a temporary file, this is its folder.
    path: PathBuf,
    /// The offset at which the blob that is being written starts.
    blob_start: u64,
    end: u64,
}

impl BlobFile {
    /// Creates a file that has no name on disk, so that a crash leaves nothing behind.
    pub fn temporary() -> Result<Self> {
        let file = tempfile::tempfile().context("cannot create a temporary file")?;
        Ok(Self::new(file, &std::env::temp_dir()))
    }

    /// Creates a file that only the user can read. It fails if `path` exists.
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self::new(file, path))
    }

    /// Opens an existing file for reading only.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(fs_err::File::open(path)?.into(), path))
    }

    fn new(file: File, path: &Path) -> Self {
        Self {
            file: Arc::new(file),
            path: path.to_owned(),
            blob_start: 0,
            end: 0,
        }
    }

    /// Returns everything that was written since the previous blob, and starts the next one.
    pub fn finish_blob(&mut self) -> Blob {
        let span = Span {
            offset: self.blob_start,
            size: self.end - self.blob_start,
        };
        self.blob_start = self.end;
        self.blob(span)
    }

    pub fn add(&mut self, bytes: &[u8]) -> io::Result<Blob> {
        self.write_all(bytes)?;
        Ok(self.finish_blob())
    }

    /// Appends a copy of `blob` in chunks, so that it is never in memory as a whole.
    pub fn copy(&mut self, blob: &Blob) -> io::Result<Blob> {
        const CHUNK_BYTES: usize = 1 << 20;
        for offset in (0..blob.size()).step_by(CHUNK_BYTES) {
            self.write_all(&blob.read(offset, CHUNK_BYTES)?)?;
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
            let message = format!("cannot write to {}: {error}", self.path.display());
            io::Error::new(error.kind(), message)
        })?;
        self.end += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A cheap handle to one blob, which keeps its file open.
#[derive(Clone, Debug)]
pub struct Blob {
    file: Arc<File>,
    span: Span,
}

struct BlobReader<'a> {
    blob: &'a Blob,
    offset: u64,
}

impl io::Read for BlobReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.blob.read(self.offset, buffer.len())?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Blob {
    pub fn size(&self) -> u64 {
        self.span.size
    }

    pub fn span(&self) -> Span {
        self.span
    }

    /// Returns a reader of the whole blob.
    pub fn reader(&self) -> impl io::Read {
        BlobReader {
            blob: self,
            offset: 0,
        }
    }

    /// Reads `length` bytes from `offset`, or fewer if the blob ends before that.
    pub fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let offset = offset.min(self.span.size);
        let remaining = usize::try_from(self.span.size - offset).unwrap_or(usize::MAX);
        let mut bytes = vec![0; length.min(remaining)];
        self.file
            .read_exact_at(&mut bytes, self.span.offset + offset)?;
        Ok(bytes)
    }
}
