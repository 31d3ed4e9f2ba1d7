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
        Self { input: Box::new(blob.utf8()), line: Vec::new(), offset: 0 }
    }

    /// What is left of the current line, with its ending. A line over 1 MiB comes in pieces.
    pub fn peek(&mut self) -> Option<String> {
        let rest = self.fill_buf().expect("neither fetching nor lossy decoding can fail");
        (!rest.is_empty()).then(|| String::from_utf8_lossy(rest).into_owned())
    }

    /// Drops what [`LineScanner::peek`] showed.
    pub fn skip_line(&mut self) {
        self.offset = self.line.len();
    }
}

impl BufRead for LineScanner {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.offset >= self.line.len() {
            self.line.clear();
            self.offset = 0;
            if self.input.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut self.line)? == 0 {
                break;
            }
            if let Cow::Owned(plain) = text::plain(&String::from_utf8_lossy(&self.line)) {
                self.line = plain.into_bytes();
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
