//! What is covered, in one file and in all.

use std::{collections::BTreeMap, fmt, iter::Sum};

/// By path.
pub type Files = BTreeMap<String, File>;

/// The last part of a path.
pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A line and a column.
pub type Position = (u32, u32);

#[derive(Clone, Default)]
pub struct File {
    /// The package and the name, in a report that knows a file by those and not by its path.
    pub qualified_name: Option<String>,
    lines: BTreeMap<u32, bool>,
    /// Go measures blocks of statements: the key is a block's start, end and number of statements.
    blocks: BTreeMap<(Position, Position, u32), bool>,
}

impl File {
    pub fn add_line(&mut self, line: u32, covered: bool) {
        *self.lines.entry(line).or_default() |= covered;
    }

    pub fn add_block(&mut self, start: Position, end: Position, statements: u32, covered: bool) {
        *self.blocks.entry((start, end, statements)).or_default() |= covered;
    }

    pub fn merge(&mut self, other: Self) {
        self.qualified_name = other.qualified_name;
        for (line, covered) in other.lines {
            self.add_line(line, covered);
        }
        for ((start, end, statements), covered) in other.blocks {
            self.add_block(start, end, statements, covered);
        }
    }

    pub fn has_lines_of(&self, other: &Self) -> bool {
        self.lines.keys().eq(other.lines.keys()) && self.blocks.keys().eq(other.blocks.keys())
    }

    pub fn has_statements(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// First line, last line, weight, and whether it is covered. Lines beside a Go profile only restate it.
    fn units(&self) -> impl Iterator<Item = (u32, u32, u32, bool)> {
        let lines = self.lines.iter().filter(|_| !self.has_statements());
        let blocks = self
            .blocks
            .iter()
            .map(|(&(start, end, weight), &covered)| (start.0, end.0, weight, covered));
        lines
            .map(|(&line, &covered)| (line, line, 1, covered))
            .chain(blocks)
            .filter(|unit| unit.2 > 0)
    }

    pub fn share(&self) -> Share {
        let share = |(_, _, weight, covered): (u32, u32, u32, bool)| Share {
            covered: if covered { u64::from(weight) } else { 0 },
            all: u64::from(weight),
        };
        self.units().map(share).sum()
    }

    /// Runs of lines with nothing covered between them, as coverage.py lists them.
    pub fn gaps(&self) -> Vec<(u32, u32)> {
        let mut gaps: Vec<(u32, u32)> = Vec::new();
        let mut in_gap = false;
        for (first, last, _, covered) in self.units() {
            match gaps.last_mut() {
                _ if covered => {}
                Some(gap) if in_gap => gap.1 = gap.1.max(last),
                _ => gaps.push((first, last)),
            }
            in_gap = !covered;
        }
        gaps
    }
}

#[derive(Clone, Copy, Default)]
pub struct Share {
    pub covered: u64,
    pub all: u64,
}

impl Share {
    pub fn of(files: &Files) -> Self {
        files.values().map(File::share).sum()
    }

    pub fn missed(self) -> u64 {
        self.all - self.covered
    }

    /// One division of exact numbers, so that a share that equals a limit compares as equal to it.
    pub fn percent(self) -> f64 {
        self.covered as f64 * 100.0 / self.all.max(1) as f64
    }
}

impl Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), |a, b| Self {
            covered: a.covered + b.covered,
            all: a.all + b.all,
        })
    }
}

/// Rounds down, so that a miss never reads as the limit.
impl fmt::Display for Share {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let hundredths = u128::from(self.covered) * 10_000 / u128::from(self.all.max(1));
        write!(out, "{}%", hundredths as f64 / 100.0)
    }
}
