//! Finds JSON objects in a stream that holds other text too.

use std::{
    collections::VecDeque,
    fmt,
    io::{self, BufRead, BufReader, Read},
    marker::PhantomData,
    ops::Deref,
};

use anstream::adapter::StripBytes;
use goalpost_sdk::Blob;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Visitor},
};

/// The prefixes that the first key of a report can have. Any other object is a log line or the
/// like, and is not parsed.
const FIRST_KEYS: [&str; 16] = [
    "num",
    "success",
    "testResults",
    "coverageMap",
    "stats",
    "failures",
    "version",
    "examples",
    "messages",
    "seed",
    "wasInterrupted",
    "startTime",
    "tests",
    "passes",
    "pending",
    "summary",
];
const MAX_KEY_BYTES: usize = 40;

pub struct Documents<T> {
    input: BufReader<StripAnsi>,
    document: PhantomData<T>,
}

impl<T> Documents<T> {
    pub fn new(content: &Blob) -> Self {
        let input = StripAnsi {
            input: Box::new(content.utf8()),
            codes: StripBytes::new(),
            ready: VecDeque::new(),
        };
        Self {
            input: BufReader::new(input),
            document: PhantomData,
        }
    }

    /// Consumes the input up to the end of the first key of the next report, and returns what it
    /// consumed from the opening brace on.
    fn next_opening(&mut self) -> Option<Vec<u8>> {
        let mut opening = Vec::new();
        for byte in self.input.by_ref().bytes().map_while(Result::ok) {
            match (opening.len(), byte) {
                (_, b'{') => opening = vec![byte],
                (0, _) | (1, b' ' | b'\t' | b'\r' | b'\n') => {}
                (1, b'"') => opening.push(byte),
                (_, b'"')
                    if FIRST_KEYS
                        .iter()
                        .any(|key| opening[2..].starts_with(key.as_bytes())) =>
                {
                    opening.push(byte);
                    return Some(opening);
                }
                (2..MAX_KEY_BYTES, _) if byte.is_ascii_alphabetic() => opening.push(byte),
                _ => opening.clear(),
            }
        }
        None
    }
}

impl<T: DeserializeOwned> Iterator for Documents<T> {
    type Item = serde_json::Result<T>;

    fn next(&mut self) -> Option<Self::Item> {
        let opening = self.next_opening()?;
        Some(T::deserialize(&mut serde_json::Deserializer::from_reader(
            opening.as_slice().chain(&mut self.input),
        )))
    }
}

/// A reader that drops colour codes.
struct StripAnsi {
    input: Box<dyn BufRead>,
    codes: StripBytes,
    ready: VecDeque<u8>,
}

impl Read for StripAnsi {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() {
            let chunk = self.input.fill_buf()?;
            let length = chunk.len();
            if length == 0 {
                break;
            }
            for text in self.codes.strip_next(chunk) {
                self.ready.extend(text);
            }
            self.input.consume(length);
        }
        self.ready.read(buffer)
    }
}

/// A string that may be null, or may hold half of a surrogate pair as JavaScript's strings can.
/// `String` would reject both.
#[derive(Default)]
pub struct LossyString(String);

impl Deref for LossyString {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for LossyString {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_option(Self::default())
    }
}

impl<'de> Visitor<'de> for LossyString {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(self)
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(String::from_utf8_lossy(bytes).into_owned()))
    }
}
