//! One git process that hands over any number of blobs.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result, ensure};

use crate::hint::hinted;
use crate::process::{Deadline, GitCommand, Supervised};

pub struct Objects {
    process: Supervised,
    requests: ChildStdin,
    answers: Receiver<Result<Option<Vec<u8>>>>,
    /// Each blob has the whole of it.
    deadline: Deadline,
}

impl Objects {
    pub fn open(folder: &Path) -> Result<Self> {
        let git = GitCommand::new(folder, &["cat-file", "--batch"]);
        let (mut process, deadline) = git.spawn_piped()?;
        let requests = process.child.stdin.take().context("git has no stdin")?;
        let mut stdout = BufReader::new(process.child.stdout.take().context("git has no stdout")?);
        // A read cannot be given a deadline, so a thread reads. It ends when git does.
        let (answer, answers) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            loop {
                let blob = read_answer(&mut stdout);
                let has_failed = blob.is_err();
                if answer.send(blob).is_err() || has_failed {
                    break;
                }
            }
        })?;
        Ok(Self {
            process,
            requests,
            answers,
            deadline,
        })
    }

    /// `None` when git says that it has no such object. After an error this process is of no more use.
    pub fn read(&mut self, object: &str) -> Result<Option<Vec<u8>>> {
        // If git has ended, the reading thread says so.
        let _ = self.requests.write_all(format!("{object}\n").as_bytes());
        self.process
            .receive(&self.answers, &self.deadline, || Ok(()))?
    }
}

fn read_answer(stdout: &mut BufReader<ChildStdout>) -> Result<Option<Vec<u8>>> {
    let mut header = String::new();
    if stdout.read_line(&mut header)? == 0 {
        return Err(hinted(
            "`git cat-file` ended with no answer",
            "see whether `git log -1` works in the workspace",
        ));
    }
    if header.ends_with(" missing\n") {
        return Ok(None);
    }
    let size = header
        .split_ascii_whitespace()
        .nth(2)
        .and_then(|size| size.parse::<usize>().ok());
    let size = size.with_context(|| format!("`git cat-file` answered `{}`", header.trim()))?;
    let mut bytes = vec![0; size + 1];
    stdout
        .read_exact(&mut bytes)
        .context("`git cat-file` ended in the middle of a file")?;
    ensure!(
        bytes.pop() == Some(b'\n'),
        "`git cat-file` answered in an unknown form"
    );
    Ok(Some(bytes))
}
