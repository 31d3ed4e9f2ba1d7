//! A goal's events, in an append-only file with one JSON object on each line.

use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use fs_err::os::unix::fs::OpenOptionsExt;

use super::journal_cache::CachedState;
use super::{Lock, refuse_newer};
use crate::goal::{Event, GoalState, JOURNAL_VERSION, Record};

/// Reading this much takes about a millisecond.
const CACHE_INTERVAL_BYTES: u64 = 64 << 10;

pub struct JournalReader {
    file: BufReader<fs_err::File>,
    /// Where the last whole line ends.
    offset: u64,
    line: u64,
}

impl JournalReader {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            file: BufReader::new(fs_err::File::open(path)?),
            offset: 0,
            line: 0,
        })
    }

    /// `None` at the end, for now. A last line with no line end is still being written, or was
    /// torn by a crash, so it does not count.
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        let mut bytes = Vec::new();
        self.file.read_until(b'\n', &mut bytes)?;
        if !bytes.ends_with(b"\n") {
            self.file.seek(SeekFrom::Start(self.offset))?;
            return Ok(None);
        }
        self.offset += bytes.len() as u64;
        self.line += 1;
        let path = self.file.get_ref().path();
        if self.line == 1 {
            refuse_newer(path, version_in(&bytes), JOURNAL_VERSION)?;
        }
        let damaged = || format!("{} is damaged at line {}", path.display(), self.line);
        let record: Record = serde_json::from_slice(&bytes).with_context(damaged)?;
        if matches!(record.event, Event::Unknown) {
            tracing::warn!(journal = %path.display(), line = self.line, "event not understood");
        }
        Ok(Some(record))
    }

    /// Applies every event, from the cached state if there is one. The reader must be at the start.
    pub fn fold(&mut self) -> Result<GoalState> {
        let mut goal = GoalState::default();
        if let Some(CachedState {
            offset,
            line,
            goal: so_far,
            ..
        }) = CachedState::load(self.file.get_ref())
        {
            self.file.seek(SeekFrom::Start(offset))?;
            self.offset = offset;
            self.line = line;
            goal = so_far;
        }
        while let Some(record) = self.next_record()? {
            goal.apply(&record);
        }
        Ok(goal)
    }
}

/// Reads the version alone, because the rest of a newer journal's first line may not parse.
fn version_in(first_line: &[u8]) -> u32 {
    #[derive(serde::Deserialize)]
    struct Header {
        version: u64,
    }
    let version = serde_json::from_slice(first_line).map_or(0, |header: Header| header.version);
    version.try_into().unwrap_or(u32::MAX)
}

pub struct Journal {
    file: fs_err::File,
    length: u64,
    lines: u64,
    /// The length when the state was last cached.
    cached_length: u64,
}

impl Journal {
    /// Creates the journal if it is missing. Only the holder of the workspace's lock may write.
    pub fn open(path: &Path, _owner: &Lock) -> Result<(Self, GoalState)> {
        let file = fs_err::OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)?;
        let mut reader = JournalReader::open(path)?;
        let goal = reader.fold()?;
        file.set_len(reader.offset)?;
        let cached = CachedState::load(reader.file.get_ref());
        let journal = Self {
            file,
            length: reader.offset,
            lines: reader.line,
            cached_length: cached.map_or(0, |saved| saved.offset),
        };
        Ok((journal, goal))
    }

    /// `goal` must have had every appended event applied to it.
    pub fn cache_state(&mut self, goal: &GoalState) {
        if self.length - self.cached_length >= CACHE_INTERVAL_BYTES {
            CachedState::save(&self.file, self.length, self.lines, goal);
            self.cached_length = self.length;
        }
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        if let Err(error) = self.file.write_all(&line) {
            // Half a line would spoil the next one, should the disk have room again.
            let _ = self.file.set_len(self.length);
            return Err(error.into());
        }
        self.length += line.len() as u64;
        self.lines += 1;
        // Losing a finished turn would cost money, so its end is synced, and all before it too.
        if matches!(
            record.event,
            Event::TurnEnded { .. } | Event::GoalEnded { .. }
        ) {
            self.file.sync_data()?;
        }
        Ok(())
    }
}
