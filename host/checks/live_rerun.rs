//! Carries out reruns: makes the scratch copy, and runs the check's commands in it.
//!
//! A plugin runs on a thread of its own, and hands its commands to the task that called it. If that
//! task is cancelled, the commands are killed and the copy is removed, as in any round.

use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use tokio::sync::{mpsc, oneshot};

use super::inputs::PluginInputs;
use super::rerun::Rerunner;
use super::{Check, Checks, commands};
use crate::sandbox::{Output, Revision, Undo};
use crate::store::{Blob, BlobFile};
use crate::workspace::{Entry, Replacement, ScratchCopy, hunks_between, undo_hunks};

type Outcome = Result<Result<Vec<Output>, String>>;

struct Request {
    check: Arc<Check>,
    copy: ScratchCopy,
    reply: oneshot::Sender<Outcome>,
}

/// The lock is held for a whole rerun, because two test runs at once can disturb each other.
struct LiveRerunner(Mutex<mpsc::UnboundedSender<Request>>);

impl Rerunner for LiveRerunner {
    fn rerun(&self, inputs: &PluginInputs, undone: &[Undo]) -> Outcome {
        let requests = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let copy = make_copy(inputs, undone)?;
        let (reply, outcome) = oneshot::channel();
        // If no one is listening, the request is dropped, and the wait below fails.
        let _ = requests.send(Request {
            check: Arc::clone(&inputs.check),
            copy,
            reply,
        });
        outcome.blocking_recv().context("the rerun was cancelled")?
    }
}

pub(super) fn make_copy(inputs: &PluginInputs, undone: &[Undo]) -> Result<ScratchCopy> {
    let replacements = undone.iter().map(|undo| replacement(inputs, undo));
    let replacements = replacements.collect::<Result<Vec<_>>>()?;
    ScratchCopy::new(&inputs.workspace, &inputs.current, &replacements)
        .context("cannot make a copy of the workspace")
}

fn replacement<'a>(inputs: &'a PluginInputs, undo: &Undo) -> Result<Replacement<'a>> {
    let change = inputs.undoable_change(&undo.path)?;
    let whole = |at, side: Option<&'a Entry>| {
        Ok(match side {
            Some(entry) => Replacement::Write(entry, inputs.content(at, entry)?),
            None => Replacement::Remove(change.entry),
        })
    };
    let Some(positions) = &undo.hunks else {
        return whole(Revision::Baseline, change.before);
    };
    let Some((before, after)) = inputs.both_sides(&undo.path)? else {
        // The file has no hunks, so the plugin chose none, and it stays as it is.
        return whole(Revision::Current, change.after());
    };
    let hunks = hunks_between(&before, &after);
    let hunk_at = |position: &u32| hunks[*position as usize].clone();
    let chosen: Vec<_> = positions.iter().map(hunk_at).collect();
    let content = undo_hunks(&before, &after, &chosen);
    Ok(Replacement::Write(change.entry, content))
}

impl Checks {
    /// Runs `work`, and meanwhile the commands of any rerun that it asks for on another thread.
    pub(super) async fn with_reruns<T, F: Future<Output = T>>(
        &self,
        work: impl FnOnce(Arc<dyn Rerunner>) -> F,
    ) -> T {
        let (sender, mut requests) = mpsc::unbounded_channel();
        let mut work = std::pin::pin!(work(Arc::new(LiveRerunner(Mutex::new(sender)))));
        loop {
            tokio::select! {
                result = &mut work => return result,
                Some(Request { check, copy, reply }) = requests.recv() => {
                    let outcomes = self.run_in_copy(&[check], copy).await;
                    let _ = reply.send(outcomes.map(|mut outcomes| outcomes.remove(0)));
                }
            }
        }
    }

    /// Returns the outputs of each of `selected`, or why one of its commands did not run to its
    /// end.
    pub(super) async fn run_in_copy(
        &self,
        selected: &[Arc<Check>],
        copy: ScratchCopy,
    ) -> Result<Vec<Result<Vec<Output>, String>>> {
        let launcher =
            self.launcher
                .moved_to(&copy.root, copy.writable_folder(), copy.environment());
        let outputs = commands::run_all(&launcher, selected).await;

        // A report may name a test by its absolute path, which has to match the workspace's.
        let finder = aho_corasick::AhoCorasick::new([copy.prefix().as_os_str().as_bytes()])?;
        let mut blobs = BlobFile::temporary()?;
        let mut without_prefix = |blob: &Blob| {
            finder.try_stream_replace_all(blob.reader(), &mut blobs, &[""])?;
            anyhow::Ok(blobs.finish_blob())
        };
        let mut outcomes = Vec::new();
        for check in selected {
            outcomes.push(match outputs.of(&check.plan) {
                Ok(outputs) => {
                    let mapped = outputs
                        .iter()
                        .map(|output| output.try_map(&mut without_prefix));
                    Ok(mapped.collect::<Result<_>>()?)
                }
                Err(error) => Err(error.to_string()),
            });
        }
        Ok(outcomes)
    }
}
