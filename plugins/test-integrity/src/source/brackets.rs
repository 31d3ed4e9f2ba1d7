//! Pairs each bracket and quote of lexed code with the one that matches it.

use std::collections::BTreeMap;

/// Stands for a distance that does not fit in a byte.
const FAR: i8 = i8::MIN;

pub struct Brackets {
    /// For each byte of the code, the distance to its match, or 0. Most pairs are near, and a byte
    /// for each takes a quarter of the memory that offsets would.
    distances: Vec<i8>,
    far: BTreeMap<usize, usize>,
}

impl Brackets {
    pub fn new(code: &[u8]) -> Self {
        let mut brackets = Self {
            distances: vec![0; code.len()],
            far: BTreeMap::new(),
        };
        let mut open: Vec<usize> = Vec::new();
        for (at, &byte) in code.iter().enumerate() {
            if !matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'"') {
                continue;
            }
            match (open.last().map(|&start| code[start]), byte) {
                (Some(b'('), b')')
                | (Some(b'['), b']')
                | (Some(b'{'), b'}')
                | (Some(b'"'), b'"') => {
                    if let Some(start) = open.pop() {
                        brackets.pair(start, at);
                    }
                }
                (_, b'(' | b'[' | b'{' | b'"') => open.push(at),
                _ => {}
            }
        }
        brackets
    }

    fn pair(&mut self, start: usize, end: usize) {
        if let Ok(distance) = i8::try_from(end - start) {
            self.distances[start] = distance;
            self.distances[end] = -distance;
        } else {
            self.distances[start] = FAR;
            self.distances[end] = FAR;
            self.far.extend([(start, end), (end, start)]);
        }
    }

    /// Returns the offset of the match of the byte at `at`, or else `at`.
    pub fn matching(&self, at: usize) -> usize {
        match self.distances.get(at) {
            None => at,
            Some(&FAR) => self.far[&at],
            Some(&distance) => at.wrapping_add_signed(distance.into()),
        }
    }
}
