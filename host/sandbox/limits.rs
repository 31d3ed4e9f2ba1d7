//! Limits the time and the memory of one call to a plugin. The limits grow with the input, so that
//! only a plugin that is out of control reaches them.

use std::time::{Duration, Instant};

use wasmtime::{Engine, ResourceLimiter};

/// A running plugin checks its deadline this often.
const EPOCH_INTERVAL: Duration = Duration::from_millis(100);
/// A call may take this many times its CPU time on the wall clock.
const WALL_CLOCK_FACTOR: u32 = 20;
/// A 32-bit memory cannot hold more than this.
const MAX_MEMORY_BYTES: u64 = 4 << 30;
const MAX_TABLE_ELEMENTS: usize = 1 << 20;
/// The stack is this large because a plugin that embeds an interpreter, such as Python's, needs
/// several WebAssembly frames for each interpreted one.
pub const WASM_STACK_BYTES: usize = 2 << 20;
/// A thread that calls plugins needs this much stack, because a check may call into the host, which
/// then runs a scan on the same thread.
pub const THREAD_STACK_BYTES: usize = 4 * WASM_STACK_BYTES;
/// A plugin may pass this much to the host at once, whether as a report, a fact or a path.
pub const MAX_ANSWER_BYTES: usize = 16 << 20;

/// The resource limits of one call.
#[derive(Clone, Copy, Debug)]
pub struct ResourceLimits {
    /// The limit is on CPU time, so that a busy or suspended machine does not time a plugin out.
    pub(super) cpu_time: Duration,
    pub(super) memory_bytes: u64,
}

impl ResourceLimits {
    /// Returns the limits for a call that may read that many `files`, of that many `bytes` in all.
    pub fn for_input(files: usize, bytes: u64) -> Self {
        let files = files as u64;
        let cpu_time = Duration::from_secs(6)
            + Duration::from_millis(files * 2)
            + Duration::from_micros(bytes);
        let memory_bytes = (256 << 20) + files * 4096 + bytes.saturating_mul(16);
        Self {
            cpu_time,
            memory_bytes: memory_bytes.min(MAX_MEMORY_BYTES),
        }
    }
}

impl Default for ResourceLimits {
    fn default() -> Self {
        Self::for_input(0, 0)
    }
}

/// The moment at which a call times out. It reads the CPU clock of the current thread, so it must
/// be made and checked on the thread that runs the call.
#[derive(Clone, Copy)]
pub struct Deadline {
    cpu_time: Duration,
    /// This stops a plugin that uses little CPU time because it keeps the host waiting for the disk
    /// or for git.
    wall_clock: Instant,
}

impl Deadline {
    pub fn after(cpu_time: Duration) -> Self {
        Self {
            cpu_time: thread_cpu_time() + cpu_time,
            wall_clock: Instant::now() + WALL_CLOCK_FACTOR * cpu_time,
        }
    }

    pub fn has_passed(&self) -> bool {
        thread_cpu_time() >= self.cpu_time || Instant::now() >= self.wall_clock
    }

    pub fn postpone(&mut self, cpu_time: Duration) {
        self.cpu_time += cpu_time;
        self.wall_clock += WALL_CLOCK_FACTOR * cpu_time;
    }

    /// Postpones the deadline by the time that has passed since `stopwatch` was started.
    pub fn extend_by(&mut self, stopwatch: &Stopwatch) {
        self.cpu_time += thread_cpu_time().saturating_sub(stopwatch.cpu_time);
        self.wall_clock += stopwatch.wall_clock.elapsed();
    }
}

/// Measures work on both of the clocks that a [`Deadline`] reads.
pub struct Stopwatch {
    cpu_time: Duration,
    wall_clock: Instant,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            cpu_time: thread_cpu_time(),
            wall_clock: Instant::now(),
        }
    }
}

fn thread_cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}

/// Starts the thread that advances the engine's epoch, which makes each running plugin stop to
/// check its deadline.
pub fn start_epoch_timer(engine: Engine) {
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(EPOCH_INTERVAL);
            engine.increment_epoch();
        }
    });
}

/// Limits the sum of an instance's memories. Wasmtime's own limiter would limit each separately.
#[derive(Default)]
pub struct MemoryLimiter {
    limit: u64,
    bytes: u64,
    table_elements: usize,
}

impl MemoryLimiter {
    pub fn add_to_limit(&mut self, bytes: u64) {
        self.limit = (self.limit + bytes).min(MAX_MEMORY_BYTES);
    }

    /// Raises the limit to `bytes`, unless it is already higher.
    pub fn raise_limit(&mut self, bytes: u64) {
        self.limit = self.limit.max(bytes);
    }
}

impl ResourceLimiter for MemoryLimiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.bytes = self.bytes.saturating_add((desired - current) as u64);
        wasmtime::ensure!(
            self.bytes <= self.limit,
            "the plugin wanted more than {} MiB of memory",
            self.limit >> 20
        );
        Ok(true)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.table_elements = self.table_elements.saturating_add(desired - current);
        wasmtime::ensure!(
            self.table_elements <= MAX_TABLE_ELEMENTS,
            "the plugin wanted too much memory for its tables"
        );
        Ok(true)
    }

    fn instances(&self) -> usize {
        256
    }

    fn memories(&self) -> usize {
        16
    }
}
