//! Makes children die with the host, even when the host is killed outright.
//!
//! A second goalpost process holds one end of a pipe, over which it hears which groups are alive.
//! The kernel closes the other end when the host dies, and the second process then kills them.
//! Where there is a `/proc`, it also finds by a variable those that left their group.

use std::io::{BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

/// Not "goalpost", or `pkill -9 goalpost` would kill it before it could stop the workers.
const PROCESS_NAME: &str = "gp-reaper";
/// Only a process that waits on a device, or on a suspended child of `vfork`, takes so long to stop.
const SUSPEND_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Reaper {
    /// The name of a variable that every descendant inherits.
    marker: String,
    watched: Mutex<Watched>,
}

#[derive(Default)]
struct Watched {
    groups: Vec<Pid>,
    process: Option<Child>,
    /// The processes that are suspended, besides the groups. `None` while everything may run.
    suspended: Option<Vec<Pid>>,
}

impl Reaper {
    /// The hidden subcommand that runs [`serve_as_reaper`].
    pub const SUBCOMMAND: &str = "__reap";

    pub fn new() -> Self {
        Self {
            marker: format!("GOALPOST_RUN_{}", uuid::Uuid::new_v4().simple()),
            watched: Mutex::default(),
        }
    }

    fn watched(&self) -> MutexGuard<'_, Watched> {
        self.watched
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Starts the second process on first use, so that a command which runs nothing pays nothing.
    pub(super) fn mark(&self, command: &mut tokio::process::Command) -> Result<()> {
        command.env(&self.marker, "1");
        self.start()
    }

    pub(super) fn marker(&self) -> &str {
        &self.marker
    }

    pub(super) fn start(&self) -> Result<()> {
        let mut watched = self.watched();
        if watched.process.is_none() {
            let mut reaper = Command::new(std::env::current_exe()?);
            reaper
                .arg0(PROCESS_NAME)
                .args([Self::SUBCOMMAND, &self.marker])
                .env_clear()
                .current_dir("/")
                .process_group(0);
            reaper
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            watched.process = Some(
                reaper
                    .spawn()
                    .context("cannot start the process that stops children")?,
            );
        }
        Ok(())
    }

    /// Ends the second process, and kills nothing else.
    pub(super) fn dismiss(&self) {
        if let Some(mut process) = self.watched().process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    pub(super) fn watch(&self, group: Pid) {
        self.update(|groups| groups.push(group));
    }

    pub(super) fn forget(&self, group: Pid) {
        self.update(|groups| groups.retain(|watched| *watched != group));
    }

    /// The ID of a group that has ended may be given to a stranger.
    pub(super) fn forget_ended(&self) {
        self.update(|groups| groups.retain(|group| test_kill_process_group(*group).is_ok()));
    }

    fn update(&self, change: impl FnOnce(&mut Vec<Pid>)) {
        let Watched {
            groups, process, ..
        } = &mut *self.watched();
        change(groups);
        let ids: Vec<String> = groups
            .iter()
            .map(|group| group.as_raw_nonzero().to_string())
            .collect();
        if let Some(pipe) = process.as_mut().and_then(|process| process.stdin.as_mut()) {
            let _ = pipe.write_all((ids.join(" ") + "\n").as_bytes());
        }
    }

    /// Suspends all that is still running, and returns when none of it can write any more. False if there was nothing.
    pub fn suspend(&self) -> bool {
        let mut watched = self.watched();
        if watched.process.is_none() {
            return false;
        }
        let stopped_groups = watched
            .groups
            .iter()
            .filter(|group| kill_process_group(**group, Signal::STOP).is_ok())
            .count();
        let suspended = watched.suspended.get_or_insert_default();
        let started = Instant::now();
        // A process may fork between the look and the signal, and takes a moment to stop, so look again.
        while started.elapsed() < SUSPEND_TIMEOUT {
            let marked = marked_processes(&self.marker);
            let running: Vec<Pid> = marked
                .into_iter()
                .filter(|id| !suspended.contains(id) || !is_stopped(*id))
                .collect();
            if running.is_empty() {
                break;
            }
            for id in running {
                let _ = kill_process(id, Signal::STOP);
                suspended.extend((!suspended.contains(&id)).then_some(id));
            }
        }
        stopped_groups > 0 || !suspended.is_empty()
    }

    /// Lets all that was suspended run again.
    pub fn release(&self) {
        let mut watched = self.watched();
        if let Some(suspended) = watched.suspended.take() {
            for group in &watched.groups {
                let _ = kill_process_group(*group, Signal::CONT);
            }
            for id in suspended {
                let _ = kill_process(id, Signal::CONT);
            }
        }
    }

    /// Kills all that is still running, and returns when that is done.
    pub fn reap(&self) {
        let Watched {
            groups, process, ..
        } = std::mem::take(&mut *self.watched());
        if let Some(mut process) = process {
            kill_all(&groups, &self.marker);
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

pub fn serve_as_reaper(marker: &str) {
    let _ = std::fs::write("/proc/self/comm", PROCESS_NAME);
    let last = std::io::stdin()
        .lock()
        .lines()
        .map_while(Result::ok)
        .last()
        .unwrap_or_default();
    let groups: Vec<Pid> = last
        .split(' ')
        .filter_map(|id| Pid::from_raw(id.parse().ok()?))
        .collect();
    kill_all(&groups, marker);
    // A child that was just being started showed no variables yet.
    std::thread::sleep(Duration::from_millis(100));
    kill_all(&[], marker);
}

fn kill_all(groups: &[Pid], marker: &str) {
    for group in groups {
        let _ = kill_process_group(*group, Signal::KILL);
    }
    // A process may fork between the look and the kill, so look again.
    for _ in 0..10 {
        let strays = marked_processes(marker);
        if strays.is_empty() {
            break;
        }
        for stray in strays {
            let _ = kill_process(stray, Signal::KILL);
        }
    }
}

/// One that has ended counts as stopped.
fn is_stopped(id: Pid) -> bool {
    let stat =
        std::fs::read_to_string(format!("/proc/{}/stat", id.as_raw_nonzero())).unwrap_or_default();
    stat.rsplit_once(") ")
        .is_none_or(|(_, fields)| fields.starts_with(['T', 't', 'Z', 'X']))
}

fn marked_processes(marker: &str) -> Vec<Pid> {
    let entry = format!("{marker}=1");
    let if_marked = |process: std::fs::DirEntry| {
        let id = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
        let environment = std::fs::read(process.path().join("environ")).ok()?;
        environment
            .split(|byte| *byte == 0)
            .any(|variable| variable == entry.as_bytes())
            .then_some(id)
    };
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(if_marked)
        .collect()
}

/// Whether `ancestor` started this process, however indirectly. Without a `/proc` it sees only the parent.
pub fn is_descendant_of(ancestor: i32) -> bool {
    let parent_of = |id: &i32| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        status
            .lines()
            .find_map(|line| line.strip_prefix("PPid:"))?
            .trim()
            .parse()
            .ok()
    };
    let parent = Pid::as_raw(rustix::process::getppid());
    std::iter::successors(Some(parent), parent_of)
        .take_while(|id| *id > 0)
        .any(|id| id == ancestor)
}
