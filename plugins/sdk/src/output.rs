//! What a command produced, which may be far larger than a plugin's memory.

use std::{
    io::{self, BufRead, BufReader, Read},
    iter,
    rc::Rc,
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use crate::{Finding, Result, text};

const CHUNK_BYTES: usize = 64 << 10;
const LONGEST_LINE_BYTES: u64 = 8 << 20;
const TAIL_BYTES: u32 = 1500;

#[derive(Clone)]
pub struct Output {
    /// The key in the `run` table; empty for a single command.
    pub name: String,
    /// 128 + N when signal N ended the command.
    pub exit_code: i32,
    pub stdout: Blob,
    pub stderr: Blob,
    /// The files that this very execution wrote.
    pub reports: Vec<ReportFile>,
}

impl Output {
    /// What to call this command in a message.
    pub fn label(&self) -> String {
        match self.name.as_str() {
            "" => "the command".to_owned(),
            name => format!("`{name}`"),
        }
    }

    /// Whether a `JUnit` report has a failed test, which explains a failing exit to the command's other checks.
    pub fn reports_failed_test(&self) -> bool {
        self.reports.iter().any(|report| {
            let mut lines = report
                .content
                .lines()
                .skip_while(|line| !line.contains("<testsuite"));
            lines.any(|line| line.contains("<failure"))
        })
    }

    /// The end of stdout and of stderr, as evidence.
    pub fn tails(&self) -> impl Iterator<Item = Finding> {
        [
            ("stdout", self.stdout.tail()),
            ("stderr", self.stderr.tail()),
        ]
        .into_iter()
        .filter(|(_, tail)| !tail.is_empty())
        .map(|(stream, tail)| Finding::new(format!("{stream} of {}:\n{tail}", self.label())))
    }
}

#[derive(Clone)]
pub struct ReportFile {
    /// Relative to the workspace, or under `$GOALPOST_OUT/`.
    pub path: String,
    pub content: Blob,
}

/// Bytes that the host holds, fetched as they are read.
#[derive(Clone)]
pub struct Blob {
    size: u64,
    fetch: Rc<dyn Fn(u64, u32) -> Vec<u8>>,
}

impl Blob {
    /// `fetch` takes an offset and a length.
    pub(crate) fn new(size: u64, fetch: impl Fn(u64, u32) -> Vec<u8> + 'static) -> Self {
        let fetch = Rc::new(fetch);
        Self { size, fetch }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Streams the bytes as they are.
    pub fn bytes(&self) -> impl BufRead + use<> {
        let blob = self.clone();
        BufReader::with_capacity(CHUNK_BYTES, BlobReader { blob, offset: 0 })
    }

    /// Streams valid UTF-8 with no byte order mark, whichever encoding the mark named.
    pub fn utf8(&self) -> impl BufRead + use<> {
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(Some(UTF_8))
            .bom_override(true)
            .strip_bom(true)
            .build(self.bytes());
        BufReader::with_capacity(CHUNK_BYTES, decoder)
    }

    /// Streams lines, without their endings or colour codes. A line is cut at 8 MiB.
    pub fn lines(&self) -> impl Iterator<Item = String> + use<> {
        const INFALLIBLE: &str = "neither fetching nor lossy decoding can fail";
        let mut reader = self.utf8();
        let mut line = Vec::new();
        iter::from_fn(move || {
            line.clear();
            let mut bounded = reader.by_ref().take(LONGEST_LINE_BYTES);
            if bounded.read_until(b'\n', &mut line).expect(INFALLIBLE) == 0 {
                return None;
            }
            if !line.ends_with(b"\n") {
                reader.skip_until(b'\n').expect(INFALLIBLE);
            }
            let line = String::from_utf8_lossy(&line);
            Some(text::plain(line.trim_end_matches(['\n', '\r'])).into_owned())
        })
    }

    /// All of [`Blob::lines`] at once, for output that is known to be small.
    pub fn text(&self) -> String {
        self.lines().map(|line| line + "\n").collect()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_reader(self.utf8())?)
    }

    /// The last lines as plain text, after `...` when there was more. Reads nothing before them.
    pub fn tail(&self) -> String {
        // An even offset keeps UTF-16 in step.
        let start = self.size.saturating_sub(TAIL_BYTES.into()) & !1;
        let mut bytes = Vec::new();
        if start > 0 {
            bytes = (self.fetch)(0, 3);
            bytes.truncate(Encoding::for_bom(&bytes).map_or(0, |(_, length)| length));
        }
        bytes.extend((self.fetch)(start, TAIL_BYTES + 1));
        let decoded = text::decode(&bytes);
        let plain = text::plain(&decoded);
        let tail = plain.trim_end();
        if start == 0 {
            return tail.trim_start_matches('\n').to_owned();
        }
        let whole_lines = tail.split_once('\n').map_or(tail, |(_, rest)| rest);
        format!("...\n{whole_lines}")
    }
}

impl<T: AsRef<[u8]> + ?Sized> From<&T> for Blob {
    fn from(bytes: &T) -> Self {
        let bytes = bytes.as_ref().to_vec();
        Self::new(bytes.len() as u64, move |offset, length| {
            let rest = usize::try_from(offset).ok().and_then(|at| bytes.get(at..));
            let rest = rest.unwrap_or_default();
            rest[..rest.len().min(length as usize)].to_vec()
        })
    }
}

struct BlobReader {
    blob: Blob,
    offset: u64,
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = u32::try_from(buffer.len()).unwrap_or(u32::MAX);
        let bytes = (self.blob.fetch)(self.offset, length);
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}
