//! Reads output that mixes log lines with whole documents, such as JSON or XML reports.

use std::{
    borrow::Cow,
    io::{self, BufRead, Read},
};

use crate::{Blob, text};

const MAX_CHUNK_BYTES: u64 = 1 << 20;

/// A reader that can peek at the next line. The caller then either skips that line or hands the
/// reader to a parser, which starts at it. Colour codes are dropped.
pub struct LineScanner {
    input: Box<dyn BufRead>,
    line: Vec<u8>,
    offset: usize,
}

impl LineScanner {
    pub fn new(blob: &Blob) -> Self {
        Self {
            input: Box::new(blob.utf8()),
            line: Vec::new(),
            offset: 0,
        }
    }

    /// Returns the rest of the current line, with its line ending. A line over 1 MiB is returned in
    /// chunks.
    pub fn peek(&mut self) -> Option<String> {
        let buffered = self
            .fill_buf()
            .expect("neither fetching nor lossy decoding can fail");
        let rest = first_line(buffered);
        if rest.is_empty() {
            return None;
        }
        Some(String::from_utf8_lossy(rest).into_owned())
    }

    /// Consumes the text that [`LineScanner::peek`] returned.
    pub fn skip_line(&mut self) {
        self.offset += first_line(&self.line[self.offset..]).len();
    }
}

fn first_line(bytes: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', bytes).map_or(bytes, |end| &bytes[..=end])
}

impl BufRead for LineScanner {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.offset >= self.line.len() {
            self.line.clear();
            self.offset = 0;
            let mut chunk = self.input.by_ref().take(MAX_CHUNK_BYTES);
            let length = chunk.read_until(b'\n', &mut self.line)?;
            if length == 0 {
                break;
            }
            if let Cow::Owned(plain) = text::plain(&String::from_utf8_lossy(&self.line)) {
                self.line = plain.into_bytes();
            }
            // A progress bar ends its lines with a carriage return alone.
            let end = self.line.len() - if self.line.ends_with(b"\r\n") { 2 } else { 0 };
            for byte in &mut self.line[..end] {
                if *byte == b'\r' {
                    *byte = b'\n';
                }
            }
        }
        Ok(&self.line[self.offset..])
    }

    fn consume(&mut self, amount: usize) {
        self.offset += amount;
    }
}

impl Read for LineScanner {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
