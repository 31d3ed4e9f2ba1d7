//! Reads any number of blobs through one `git cat-file --batch` process.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::{Context, Result, ensure};

use crate::hint::hinted;
use crate::process::{Deadline, GitCommand, Supervised};

/// Holds a blob, or `None` if git has no such object.
type Answer = Result<Option<Vec<u8>>>;

pub struct BlobReader {
    process: Supervised,
    requests: ChildStdin,
    answers: Receiver<Answer>,
    /// This applies to each blob separately.
    deadline: Deadline,
}

impl BlobReader {
    pub fn open(folder: &Path) -> Result<Self> {
        let git = GitCommand::new(folder, &["cat-file", "--batch"]);
        let (mut process, deadline) = git.spawn_piped()?;
        let requests = process.child.stdin.take().context("git has no stdin")?;
        let stdout = process.child.stdout.take().context("git has no stdout")?;
        // A blocking read cannot time out, so it runs on a thread, which ends when git does.
        let (sender, answers) = mpsc::channel();
        std::thread::Builder::new().spawn(move || forward_answers(stdout, &sender))?;
        Ok(Self {
            process,
            requests,
            answers,
            deadline,
        })
    }

    /// Returns `None` if git has no such object. After an error, the reader cannot be used again.
    pub fn read(&mut self, object: &str) -> Result<Option<Vec<u8>>> {
        // The write fails only if git has ended, and the reading thread reports that.
        let _ = self.requests.write_all(format!("{object}\n").as_bytes());
        self.process
            .receive(&self.answers, &self.deadline, || Ok(()))?
    }
}

fn forward_answers(stdout: ChildStdout, sender: &Sender<Answer>) {
    let mut stdout = BufReader::new(stdout);
    loop {
        let answer = read_answer(&mut stdout);
        let has_failed = answer.is_err();
        let sent = sender.send(answer);
        if has_failed || sent.is_err() {
            return;
        }
    }
}

/// Reads a line of the form `OBJECT TYPE SIZE`, and then that many bytes and a newline.
fn read_answer(stdout: &mut BufReader<ChildStdout>) -> Answer {
    let mut header = String::new();
    stdout.read_line(&mut header)?;
    if header.is_empty() {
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
        .and_then(|size| size.parse::<usize>().ok())
        .with_context(|| format!("`git cat-file` answered `{}`", header.trim()))?;
    let mut bytes = vec![0; size + 1];
    stdout
        .read_exact(&mut bytes)
        .context("`git cat-file` ended in the middle of a file")?;
    let terminator = bytes.pop();
    ensure!(
        terminator == Some(b'\n'),
        "`git cat-file` answered in an unknown form"
    );
    Ok(Some(bytes))
}
