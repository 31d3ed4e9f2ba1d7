//! A command's output and report files. They are streamed, because they may be far larger than a
//! plugin's memory.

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
const MAX_LINE_BYTES: u64 = 8 << 20;
const TAIL_BYTES: u32 = 1500;

#[derive(Clone)]
pub struct Output {
    /// The command's key in the `run` table. It is empty when the check has a single command.
    pub name: String,
    /// The exit code, which is 128 + N if signal N ended the command.
    pub exit_code: i32,
    pub stdout: Blob,
    pub stderr: Blob,
    /// The report files that this run of the command wrote.
    pub reports: Vec<ReportFile>,
}

impl Output {
    /// Returns the name to use for this command in a message.
    pub fn label(&self) -> String {
        match self.name.as_str() {
            "" => "the command".to_owned(),
            name => format!("`{name}`"),
        }
    }

    /// Returns whether a `JUnit` report has a failed test. Other checks that share the command use
    /// this to tell that a failing exit code is the tests' doing.
    pub fn reports_failed_test(&self) -> bool {
        self.reports.iter().any(|report| {
            let mut lines = report
                .content
                .lines()
                .skip_while(|line| !line.contains("<testsuite"));
            lines.any(|line| line.contains("<failure"))
        })
    }

    /// Returns the end of stdout and of stderr as findings, to show what went wrong.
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
    /// The path, which is relative to the workspace or starts with `$GOALPOST_OUT/`.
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
            let mut bounded = reader.by_ref().take(MAX_LINE_BYTES);
            let length = bounded.read_until(b'\n', &mut line).expect(INFALLIBLE);
            if length == 0 {
                return None;
            }
            if !line.ends_with(b"\n") {
                reader.skip_until(b'\n').expect(INFALLIBLE);
            }
            let line = String::from_utf8_lossy(&line);
            Some(text::plain(line.trim_end_matches(['\n', '\r'])).into_owned())
        })
    }

    /// Joins all of [`Blob::lines`] in memory. Use it only for output that is known to be small.
    pub fn text(&self) -> String {
        self.lines().map(|line| line + "\n").collect()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_reader(self.utf8())?)
    }

    /// Returns the last lines as plain text, after `...` if there was more. It does not read what
    /// comes before them.
    pub fn tail(&self) -> String {
        // The offset is even so that it does not split a UTF-16 code unit.
        let start = self.size.saturating_sub(TAIL_BYTES.into()) & !1;
        let mut bytes = Vec::new();
        if start > 0 {
            // The byte order mark is kept, because it tells `decode` the encoding.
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
