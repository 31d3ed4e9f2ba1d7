//! Output in which lines of chatter and whole documents take turns.

use std::{
    borrow::Cow,
    io::{self, BufRead, Read},
};

use crate::{Blob, text};

const PIECE_BYTES: u64 = 1 << 20;

/// Shows the next line, which the caller then skips or lets a parser read on from. Colour codes are dropped.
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

    /// What is left of the current line, with its ending. A line over 1 MiB comes in pieces.
    pub fn peek(&mut self) -> Option<String> {
        let rest = first_line(
            self.fill_buf()
                .expect("neither fetching nor lossy decoding can fail"),
        );
        (!rest.is_empty()).then(|| String::from_utf8_lossy(rest).into_owned())
    }

    /// Drops what [`LineScanner::peek`] showed.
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
            if self
                .input
                .by_ref()
                .take(PIECE_BYTES)
                .read_until(b'\n', &mut self.line)?
                == 0
            {
                break;
            }
            if let Cow::Owned(plain) = text::plain(&String::from_utf8_lossy(&self.line)) {
                self.line = plain.into_bytes();
            }
            // A progress bar ends its lines with a carriage return alone.
            let end = self.line.len() - if self.line.ends_with(b"\r\n") { 2 } else { 0 };
            self.line[..end]
                .iter_mut()
                .filter(|byte| **byte == b'\r')
                .for_each(|byte| *byte = b'\n');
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
