//! Copies what a child prints to temporary files, so that large output is never held in memory.

use std::io::Write;
use std::os::fd::AsFd;

use anyhow::{Result, ensure};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, ChildStderr, ChildStdout};

use crate::store::{Blob, BlobFile};

/// This limit applies to stdout and to stderr separately. Without it, an endless loop would fill
/// the disk before its timeout.
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
const READ_BUFFER_BYTES: usize = 1 << 16;

pub(super) struct Spools {
    pub stdout: Spool<ChildStdout>,
    pub stderr: Spool<ChildStderr>,
}

impl Spools {
    /// Takes over the output pipes of `child`.
    pub fn attach(child: &mut Child) -> Result<Self> {
        Ok(Self {
            stdout: Spool::new(child.stdout.take())?,
            stderr: Spool::new(child.stderr.take())?,
        })
    }

    /// Copies both pipes until they are closed. Cancelling this future loses no output.
    pub async fn fill(&mut self) -> Result<()> {
        tokio::try_join!(self.stdout.fill(), self.stderr.fill())?;
        Ok(())
    }
}

pub(super) struct Spool<R> {
    pipe: R,
    buffer: Vec<u8>,
    file: BlobFile,
}

impl<R: AsyncRead + AsFd + Send + Unpin + 'static> Spool<R> {
    fn new(pipe: Option<R>) -> Result<Self> {
        Ok(Self {
            pipe: pipe.expect("the launcher pipes all output"),
            buffer: Vec::new(),
            file: BlobFile::temporary()?,
        })
    }

    async fn fill(&mut self) -> Result<()> {
        loop {
            self.buffer.reserve(READ_BUFFER_BYTES);
            let count = self.pipe.read_buf(&mut self.buffer).await?;
            if count == 0 {
                return Ok(());
            }
            self.file.write_all(&self.buffer)?;
            self.buffer.clear();
            ensure!(
                self.file.size() <= MAX_OUTPUT_BYTES,
                "it printed more than 1 GiB"
            );
        }
    }

    /// Returns all that has been printed so far, and discards whatever comes later.
    pub fn finish(mut self) -> Result<Blob> {
        // On a busy machine the wait may have ended with the child's own output still in the pipe.
        let pending_bytes = rustix::io::ioctl_fionread(&self.pipe)?;
        let mut pending = vec![0; usize::try_from(pending_bytes)?];
        let count = rustix::io::read(&self.pipe, &mut pending).unwrap_or(0);
        // A background process may still hold the pipe. Draining it keeps that process from
        // blocking on a full pipe, or dying of SIGPIPE on a closed one.
        tokio::spawn(async move { tokio::io::copy(&mut self.pipe, &mut tokio::io::sink()).await });
        Ok(self.file.add(&pending[..count])?)
    }
}
