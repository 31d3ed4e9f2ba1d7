//! Who owns a workspace's goal. The kernel releases the lock when its owner dies.
//!
//! It is a POSIX record lock, because that kind can be asked about without being taken, names its
//! holder, and is not inherited. Closing any descriptor of the file releases it, so the holder
//! must never call [`Lock::owner`].

use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::FlockOperation;
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, Pid};

use super::if_present;

#[derive(Debug)]
pub struct Lock {
    _file: fs_err::File,
}

impl Lock {
    pub(super) fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = fs_err::OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        match rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// The holder's process ID, which is 0 when it runs in another container.
    pub(super) fn owner(path: &Path) -> Result<Option<i32>> {
        let Some(file) = if_present(fs_err::File::open(path))? else {
            return Ok(None);
        };
        let conflict = rustix::process::fcntl_getlk(&file, &Flock::from(FlockType::WriteLock))?;
        Ok(conflict.map(|lock| Pid::as_raw(lock.pid)))
    }
}
