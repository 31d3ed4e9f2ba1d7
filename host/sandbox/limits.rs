//! What one call of a plugin may use. Each limit grows with the input, so that only a runaway meets it.

use std::time::{Duration, Instant};

use wasmtime::{Engine, ResourceLimiter};

const TICK: Duration = Duration::from_millis(100);
/// The most that a 32-bit memory can hold.
const MAX_MEMORY_BYTES: u64 = 4 << 30;
const MAX_TABLE_ELEMENTS: usize = 1 << 20;
/// An interpreter needs several native frames for each of its own.
pub const WASM_STACK_BYTES: usize = 2 << 20;
/// For a thread that calls plugins: room for a check, for a scan under it, and for the host around both.
pub const THREAD_STACK_BYTES: usize = 4 * WASM_STACK_BYTES;
/// What a plugin may hand to the host at once: a report, a fact or a path.
pub const MAX_ANSWER_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// On the processor, so that a busy machine or a closed lid refuses no honest plugin.
    pub(super) time: Duration,
    pub(super) memory: u64,
}

impl Allowance {
    pub fn for_input(files: usize, bytes: u64) -> Self {
        let files = files as u64;
        Self {
            time: Duration::from_secs(6)
                + Duration::from_millis(files * 2)
                + Duration::from_micros(bytes),
            memory: ((256 << 20) + files * 4096 + bytes.saturating_mul(16)).min(MAX_MEMORY_BYTES),
        }
    }
}

impl Default for Allowance {
    fn default() -> Self {
        Self::for_input(0, 0)
    }
}

/// When a call must end.
#[derive(Clone, Copy)]
pub struct Deadline {
    on_processor: Duration,
    /// For a plugin that keeps the host waiting on the disk or on git, which costs it little processor time.
    on_clock: Instant,
}

impl Deadline {
    /// For a call on this thread.
    pub fn after(time: Duration) -> Self {
        Self {
            on_processor: processor_time() + time,
            on_clock: Instant::now() + 20 * time,
        }
    }

    pub fn has_passed(&self) -> bool {
        processor_time() >= self.on_processor || Instant::now() >= self.on_clock
    }

    /// Takes the time that `work` uses off the call's account, if it says that it should.
    pub fn excusing<T>(&mut self, work: impl FnOnce() -> (T, bool)) -> T {
        let start = Self::after(Duration::ZERO);
        let (result, is_excused) = work();
        if is_excused {
            self.on_processor += processor_time().saturating_sub(start.on_processor);
            self.on_clock += start.on_clock.elapsed();
        }
        result
    }
}

fn processor_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}

/// Makes running plugins look at their deadline once a tick.
pub fn keep_time(engine: Engine) {
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(TICK);
            engine.increment_epoch();
        }
    });
}

/// Counts all of an instance's memories together. Wasmtime's own limiter counts each alone.
#[derive(Default)]
pub struct Memory {
    pub limit: u64,
    bytes: u64,
    table_elements: usize,
}

impl ResourceLimiter for Memory {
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
