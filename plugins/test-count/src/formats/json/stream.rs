//! JSON objects in a stream that holds other text too.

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

/// What the first key of a report can start with. Other objects are chatter, and are not parsed.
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
const LONGEST_KEY: usize = 40;

pub struct Documents<T> {
    input: BufReader<Uncoloured>,
    document: PhantomData<T>,
}

impl<T> Documents<T> {
    pub fn new(content: &Blob) -> Self {
        let input = Uncoloured {
            input: Box::new(content.utf8()),
            codes: StripBytes::new(),
            ready: VecDeque::new(),
        };
        Self {
            input: BufReader::new(input),
            document: PhantomData,
        }
    }

    /// Consumes up to the end of an object's first key, and returns it from the brace on.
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
                (2..LONGEST_KEY, _) if byte.is_ascii_alphabetic() => opening.push(byte),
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

struct Uncoloured {
    input: Box<dyn BufRead>,
    codes: StripBytes,
    ready: VecDeque<u8>,
}

impl Read for Uncoloured {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() {
            let chunk = self.input.fill_buf()?;
            let length = chunk.len();
            if length == 0 {
                break;
            }
            self.codes
                .strip_next(chunk)
                .for_each(|text| self.ready.extend(text));
            self.input.consume(length);
        }
        self.ready.read(buffer)
    }
}

/// A string that may be null, or hold half of a surrogate pair, as JavaScript's can.
#[derive(Default)]
pub struct Text(String);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_option(Self::default())
    }
}

impl<'de> Visitor<'de> for Text {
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
