//! Who owns a workspace's goal. The kernel releases the lock when its owner dies.
//!
//! It is a POSIX record lock, because that kind can be asked about without being taken, names its
//! holder, and is not inherited. Such a lock belongs to the whole process, and closing any
//! descriptor of its file releases it. So this process lists the locks that it holds, and never
//! opens one of those files a second time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use rustix::fs::FlockOperation;
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, Pid};

use super::if_present;

static HELD: Mutex<BTreeMap<PathBuf, fs_err::File>> = Mutex::new(BTreeMap::new());

fn held() -> MutexGuard<'static, BTreeMap<PathBuf, fs_err::File>> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
}

impl Lock {
    /// `None` while it is held, by another process or by another thread of this one.
    pub(super) fn try_take(path: &Path) -> Result<Option<Self>> {
        let mut held = held();
        if held.contains_key(path) {
            return Ok(None);
        }
        let file = fs_err::OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        match rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => {
                held.insert(path.to_owned(), file);
                Ok(Some(Self {
                    path: path.to_owned(),
                }))
            }
            Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// The holder's process ID, which is 0 when it runs in another container.
    pub(super) fn owner(path: &Path) -> Result<Option<i32>> {
        let held = held();
        if held.contains_key(path) {
            return Ok(Some(rustix::process::getpid().as_raw_pid()));
        }
        let Some(file) = if_present(fs_err::File::open(path))? else {
            return Ok(None);
        };
        let conflict = rustix::process::fcntl_getlk(&file, &Flock::from(FlockType::WriteLock))?;
        Ok(conflict.map(|lock| Pid::as_raw(lock.pid)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let mut held = held();
        // Closing the file releases the lock, and must happen before another thread may open it.
        drop(held.remove(&self.path));
    }
}

#[test]
fn a_process_can_ask_about_its_own_lock_and_cannot_take_it_twice() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lock");
    let lock = Lock::try_take(&path).unwrap().unwrap();
    assert_eq!(
        Lock::owner(&path).unwrap(),
        Some(std::process::id().cast_signed())
    );
    assert!(Lock::try_take(&path).unwrap().is_none());
    drop(lock);
    assert_eq!(Lock::owner(&path).unwrap(), None);
    assert!(Lock::try_take(&path).unwrap().is_some());
}
