//! Runs a child to its end, and spools what it prints to disk.

use std::io::Write;
use std::os::fd::AsFd;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use tokio::process::{ChildStderr, ChildStdout};

use super::Group;
use super::group::exit_code;
use crate::secrets::Secrets;
use crate::store::{Blob, BlobFile};

/// For each of stdout and stderr. Without it, an endless loop would fill the disk before its deadline.
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// How long the last output may take to pass through a filter, such as `tee`, that outlives the child.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub struct Captured {
    pub exit_code: i32,
    pub stdout: Blob,
    pub stderr: Blob,
}

/// What becomes of processes that a child leaves running.
#[derive(Clone, Copy)]
pub enum Stragglers {
    Kill,
    /// They live until the host ends, as a worker's development server should.
    Keep,
}

/// A child's output so far. Its group holds it, so that it outlasts a wait that was given up.
pub(super) struct Spools(Spool<ChildStdout>, Spool<ChildStderr>);

struct Spool<R> {
    pipe: R,
    buffer: Vec<u8>,
    pack: BlobFile,
}

impl<R: AsyncRead + AsFd + Send + Unpin + 'static> Spool<R> {
    fn new(pipe: Option<R>) -> Result<Self> {
        Ok(Self {
            pipe: pipe.expect("the launcher pipes all output"),
            buffer: Vec::new(),
            pack: BlobFile::temporary()?,
        })
    }

    /// Loses nothing when it is cancelled.
    async fn fill(&mut self) -> Result<()> {
        loop {
            self.buffer.reserve(1 << 16);
            if self.pipe.read_buf(&mut self.buffer).await? == 0 {
                return Ok(());
            }
            self.pack.write_all(&self.buffer)?;
            self.buffer.clear();
            ensure!(
                self.pack.size() <= MAX_OUTPUT_BYTES,
                "it printed more than 1 GiB"
            );
        }
    }

    fn finish(mut self) -> Result<Blob> {
        // On a busy machine the wait may have ended with the child's own output still in the pipe.
        let mut waiting = vec![0; usize::try_from(rustix::io::ioctl_fionread(&self.pipe)?)?];
        let count = rustix::io::read(&self.pipe, &mut waiting).unwrap_or(0);
        // A leftover that still holds the pipe must neither block on it nor die of its closing.
        tokio::spawn(async move { tokio::io::copy(&mut self.pipe, &mut tokio::io::sink()).await });
        Ok(self.pack.add(&waiting[..count])?)
    }
}

impl Group {
    /// Feeds `input` to a piped stdin, and waits for the child itself, not for whoever else holds its pipes.
    pub async fn capture(&mut self, input: &str, leftovers: Stragglers) -> Result<Captured> {
        let Spools(stdout, stderr) = self.spools.insert(Spools(
            Spool::new(self.child.stdout.take())?,
            Spool::new(self.child.stderr.take())?,
        ));
        if let Some(mut stdin) = self.child.stdin.take() {
            let input = input.to_owned();
            // A child may exit without reading it.
            tokio::spawn(async move { stdin.write_all(input.as_bytes()).await });
        }
        let exit_code = {
            let mut filling =
                std::pin::pin!(async { tokio::try_join!(stdout.fill(), stderr.fill()) });
            tokio::select! {
                filled = &mut filling => { filled?; exit_code(&mut self.child).await? }
                exit_code = exit_code(&mut self.child) => {
                    tokio::time::timeout(LAST_WORDS, filling).await.ok().transpose()?;
                    exit_code?
                }
            }
        };
        match leftovers {
            Stragglers::Kill => self.kill(),
            Stragglers::Keep => self.release(),
        }
        let Spools(stdout, stderr) = self.spools.take().context("the output was spooled")?;
        Ok(Captured {
            exit_code,
            stdout: stdout.finish()?,
            stderr: stderr.finish()?,
        })
    }

    /// Stops a child that [`Self::capture`] was given up on. Gives an excerpt of what it printed.
    pub async fn interrupt(&mut self, secrets: &Secrets) -> String {
        self.stop().await;
        let Some(Spools(stdout, stderr)) = self.spools.take() else {
            return String::new();
        };
        let excerpts =
            [stdout.finish(), stderr.finish()].map(|blob| secrets.excerpt(&blob.ok()?, 500).ok());
        excerpts
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned()
    }
}
