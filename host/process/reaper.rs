//! Makes children die with goalpost, even when goalpost is killed with SIGKILL.
//!
//! A second goalpost process, the watchdog, reads the IDs of the live process groups from a pipe.
//! The kernel closes that pipe when goalpost dies, and the watchdog then kills those groups. Every
//! child also inherits a marker variable, so that where there is a `/proc`, a process that has left
//! its group is found too.

use std::io::{BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

use super::log::CommandLog;

/// The name must not contain "goalpost", or `pkill -9 goalpost` would kill the watchdog before it
/// could stop the workers.
const WATCHDOG_NAME: &str = "gp-reaper";
/// Only a process that waits on a device, or on a suspended child of `vfork`, is this slow to stop.
const SUSPEND_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_KILL_PASSES: usize = 10;

pub struct Reaper {
    /// Every descendant inherits an environment variable of this name.
    marker: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    groups: Vec<Pid>,
    watchdog: Option<Watchdog>,
    /// These marked processes were sent SIGSTOP. It is `None` while nothing is suspended.
    suspended: Option<Vec<Pid>>,
}

impl Reaper {
    /// This hidden subcommand runs [`serve_as_reaper`].
    pub const SUBCOMMAND: &str = "__reap";

    pub fn new() -> Self {
        Self {
            marker: format!("GOALPOST_RUN_{}", uuid::Uuid::new_v4().simple()),
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets the marker variable, by which `command` and its descendants are found later.
    pub(super) fn mark(&self, command: &mut Command) {
        command.env(&self.marker, "1");
    }

    /// Starts the watchdog unless it is running. It is not started by [`Self::new`], so that a
    /// goalpost command that runs no children does not pay for it.
    pub(super) fn start_watchdog(&self) -> Result<()> {
        let mut state = self.state();
        if state.watchdog.is_none() {
            state.watchdog = Some(Watchdog::start(&self.marker)?);
        }
        Ok(())
    }

    /// Ends the watchdog, and leaves the watched processes running.
    pub(super) fn stop_watchdog(&self) {
        let mut state = self.state();
        if let Some(watchdog) = state.watchdog.take() {
            watchdog.stop();
        }
    }

    pub(super) fn watch(&self, group: Pid) {
        self.update_groups(|groups| groups.push(group));
    }

    pub(super) fn unwatch(&self, group: Pid) {
        self.update_groups(|groups| groups.retain(|watched| *watched != group));
    }

    /// Drops the groups that have ended, because their IDs may be reused by unrelated processes.
    pub(super) fn unwatch_ended(&self) {
        self.update_groups(|groups| groups.retain(|group| test_kill_process_group(*group).is_ok()));
    }

    fn update_groups(&self, change: impl FnOnce(&mut Vec<Pid>)) {
        let state = &mut *self.state();
        change(&mut state.groups);
        if let Some(watchdog) = &mut state.watchdog {
            watchdog.send(&state.groups);
        }
    }

    /// Sends SIGSTOP to all descendants, and waits until they have stopped and so cannot write.
    /// Returns whether there were any.
    pub fn suspend(&self) -> bool {
        let mut state = self.state();
        if state.watchdog.is_none() {
            return false;
        }
        let mut has_stopped_group = false;
        for group in &state.groups {
            let signalled = kill_process_group(*group, Signal::STOP);
            has_stopped_group |= signalled.is_ok();
        }
        let suspended = state.suspended.get_or_insert_default();
        let started = Instant::now();
        // A process may fork between the scan and the signal, and takes a moment to stop, so the
        // scan repeats until it finds nothing running.
        while started.elapsed() < SUSPEND_TIMEOUT {
            let mut running = marked_processes(&self.marker);
            running.retain(|id| !suspended.contains(id) || !is_stopped(*id));
            if running.is_empty() {
                break;
            }
            for id in running {
                let _ = kill_process(id, Signal::STOP);
                if !suspended.contains(&id) {
                    suspended.push(id);
                }
            }
        }
        has_stopped_group || !suspended.is_empty()
    }

    pub fn is_suspended(&self) -> bool {
        self.state().suspended.is_some()
    }

    /// Sends SIGCONT to everything that [`Self::suspend`] stopped.
    pub fn resume(&self) {
        let mut state = self.state();
        let Some(suspended) = state.suspended.take() else {
            return;
        };
        for group in &state.groups {
            let _ = kill_process_group(*group, Signal::CONT);
        }
        for id in suspended {
            let _ = kill_process(id, Signal::CONT);
        }
    }

    /// Kills every descendant that is still running, and then the watchdog.
    pub fn reap(&self) {
        let state = std::mem::take(&mut *self.state());
        if let Some(watchdog) = state.watchdog {
            kill_all(&state.groups, &self.marker);
            watchdog.stop();
        }
    }
}

/// Holds goalpost's end of the process that runs [`serve_as_reaper`].
struct Watchdog {
    process: Child,
    log: CommandLog,
}

impl Watchdog {
    fn start(marker: &str) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg0(WATCHDOG_NAME)
            .args([Reaper::SUBCOMMAND, marker])
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let process = command
            .spawn()
            .context("cannot start the process that stops children")?;
        let log = CommandLog::started(&command, process.id());
        Ok(Self { process, log })
    }

    /// Sends the whole list as one line, which replaces the line before it.
    fn send(&mut self, groups: &[Pid]) {
        let ids: Vec<String> = groups
            .iter()
            .map(|group| group.as_raw_nonzero().to_string())
            .collect();
        let line = ids.join(" ") + "\n";
        if let Some(pipe) = &mut self.process.stdin {
            let _ = pipe.write_all(line.as_bytes());
        }
    }

    fn stop(mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        self.log.killed();
    }
}

/// Runs the watchdog: it reads stdin to its end, and then kills the groups on the last line.
pub fn serve_as_reaper(marker: &str) {
    let _ = std::fs::write("/proc/self/comm", WATCHDOG_NAME);
    let lines = std::io::stdin().lock().lines();
    let last_line = lines.map_while(Result::ok).last().unwrap_or_default();
    let groups: Vec<Pid> = last_line.split(' ').filter_map(parse_pid).collect();
    kill_all(&groups, marker);
    // A child that was between fork and exec did not show the marker yet, so it needs another pass.
    std::thread::sleep(Duration::from_millis(100));
    kill_all(&[], marker);
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}

fn kill_all(groups: &[Pid], marker: &str) {
    for group in groups {
        let _ = kill_process_group(*group, Signal::KILL);
    }
    // A process may fork between the scan and the kill, so the scan repeats.
    for _ in 0..MAX_KILL_PASSES {
        let survivors = marked_processes(marker);
        if survivors.is_empty() {
            break;
        }
        for id in survivors {
            let _ = kill_process(id, Signal::KILL);
        }
    }
}

/// Reads the process's state from `/proc`. A process that has exited counts as stopped.
fn is_stopped(id: Pid) -> bool {
    let path = format!("/proc/{}/stat", id.as_raw_nonzero());
    let stat = std::fs::read_to_string(path).unwrap_or_default();
    stat.rsplit_once(") ")
        .is_none_or(|(_, fields)| fields.starts_with(['T', 't', 'Z', 'X']))
}

/// Scans `/proc` for the processes that have the marker variable in their environment.
fn marked_processes(marker: &str) -> Vec<Pid> {
    let assignment = format!("{marker}=1");
    let id_if_marked = |process: std::fs::DirEntry| {
        let id = parse_pid(process.file_name().to_str()?)?;
        let environment = std::fs::read(process.path().join("environ")).ok()?;
        let mut variables = environment.split(|byte| *byte == 0);
        let is_marked = variables.any(|variable| variable == assignment.as_bytes());
        is_marked.then_some(id)
    };
    let Ok(processes) = std::fs::read_dir("/proc") else {
        return Vec::new();
    };
    processes.flatten().filter_map(id_if_marked).collect()
}

/// Returns whether `ancestor` started this process, however indirectly. Without a `/proc`, only the
/// direct parent is checked.
pub fn is_descendant_of(ancestor: i32) -> bool {
    let parent = Pid::as_raw(rustix::process::getppid());
    std::iter::successors(Some(parent), |id| parent_of(*id))
        .take_while(|id| *id > 0)
        .any(|id| id == ancestor)
}

fn parent_of(id: i32) -> Option<i32> {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok()
}
