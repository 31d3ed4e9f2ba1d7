//! A goal's events, one JSON object a line, only ever added to.

use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use fs_err::os::unix::fs::OpenOptionsExt;

use super::checkpoint::Checkpoint;
use super::{Lock, refuse_newer};
use crate::goal::{Event, JOURNAL_VERSION, Progress, Record};

/// About a millisecond of reading.
const BYTES_A_CHECKPOINT: u64 = 64 << 10;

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
            let version = serde_json::from_slice::<serde_json::Value>(&bytes)
                .ok()
                .and_then(|first| first["version"].as_u64());
            refuse_newer(
                path,
                version.map_or(0, |version| version.try_into().unwrap_or(u32::MAX)),
                JOURNAL_VERSION,
            )?;
        }
        serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is damaged at line {}", path.display(), self.line))
    }

    /// For a reader that is still at the start.
    pub fn fold(&mut self) -> Result<Progress> {
        let mut progress = Progress::default();
        if let Some(Checkpoint {
            offset,
            line,
            progress: so_far,
            ..
        }) = Checkpoint::load(self.file.get_ref())
        {
            self.file.seek(SeekFrom::Start(offset))?;
            (self.offset, self.line, progress) = (offset, line, so_far);
        }
        while let Some(record) = self.next_record()? {
            progress.apply(record);
        }
        Ok(progress)
    }
}

pub struct Journal {
    file: fs_err::File,
    length: u64,
    lines: u64,
    /// The length at the last checkpoint.
    folded: u64,
}

impl Journal {
    /// Creates the journal if it is missing. Only the holder of the workspace's lock may write.
    pub fn open(path: &Path, _owner: &Lock) -> Result<(Self, Progress)> {
        let file = fs_err::OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)?;
        let mut reader = JournalReader::open(path)?;
        let progress = reader.fold()?;
        file.set_len(reader.offset)?;
        Ok((
            Self {
                file,
                length: reader.offset,
                lines: reader.line,
                folded: Checkpoint::load(reader.file.get_ref()).map_or(0, |saved| saved.offset),
            },
            progress,
        ))
    }

    /// `progress` must be the fold of all that has been appended.
    pub fn checkpoint(&mut self, progress: &Progress) {
        if self.length - self.folded >= BYTES_A_CHECKPOINT {
            Checkpoint::save(&self.file, self.length, self.lines, progress);
            self.folded = self.length;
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
        // These are the events that were paid for. Syncing one also syncs all before it.
        if matches!(
            record.event,
            Event::TurnEnded { .. } | Event::GoalEnded { .. }
        ) {
            self.file.sync_data()?;
        }
        Ok(())
    }
}
