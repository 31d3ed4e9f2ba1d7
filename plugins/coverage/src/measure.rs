//! The coverage data, whichever format it came in.

use std::{collections::BTreeMap, fmt, iter::Sum};

/// The coverage of each source file, by path.
pub type Files = BTreeMap<String, File>;

/// Returns the last component of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A line and a column.
pub type Position = (u32, u32);

#[derive(Clone, Default)]
pub struct File {
    /// The package and the file name, if the report identifies the file by those and not by its
    /// path.
    pub qualified_name: Option<String>,
    lines: BTreeMap<u32, bool>,
    /// Go measures blocks of statements: the key is a block's start, end and number of statements.
    blocks: BTreeMap<(Position, Position, u32), bool>,
}

/// One line, or one block of a Go profile.
struct Region {
    first_line: u32,
    last_line: u32,
    /// How many lines or statements it counts as.
    weight: u32,
    covered: bool,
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

    pub fn has_same_lines(&self, other: &Self) -> bool {
        self.lines.keys().eq(other.lines.keys()) && self.blocks.keys().eq(other.blocks.keys())
    }

    pub fn has_statements(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// Lists what counts towards the percentage. If the file has Go blocks, its lines are left out,
    /// because a report that was converted from the profile only repeats them.
    fn regions(&self) -> Vec<Region> {
        let mut regions = Vec::new();
        if self.has_statements() {
            for (&((first_line, _), (last_line, _), weight), &covered) in &self.blocks {
                if weight > 0 {
                    regions.push(Region {
                        first_line,
                        last_line,
                        weight,
                        covered,
                    });
                }
            }
        } else {
            for (&line, &covered) in &self.lines {
                regions.push(Region {
                    first_line: line,
                    last_line: line,
                    weight: 1,
                    covered,
                });
            }
        }
        regions
    }

    pub fn ratio(&self) -> Ratio {
        let mut ratio = Ratio::default();
        for region in self.regions() {
            ratio.total += u64::from(region.weight);
            if region.covered {
                ratio.covered += u64::from(region.weight);
            }
        }
        ratio
    }

    /// Returns the ranges of uncovered lines. As in coverage.py, two ranges are joined if no
    /// covered line lies between them.
    pub fn uncovered_ranges(&self) -> Vec<(u32, u32)> {
        let mut ranges: Vec<(u32, u32)> = Vec::new();
        let mut follows_uncovered = false;
        for region in self.regions() {
            match ranges.last_mut() {
                _ if region.covered => {}
                Some((_, last)) if follows_uncovered => *last = region.last_line.max(*last),
                _ => ranges.push((region.first_line, region.last_line)),
            }
            follows_uncovered = !region.covered;
        }
        ranges
    }
}

/// How many lines or statements are covered, and out of how many.
#[derive(Clone, Copy, Default)]
pub struct Ratio {
    pub covered: u64,
    pub total: u64,
}

impl Ratio {
    pub fn of(files: &Files) -> Self {
        files.values().map(File::ratio).sum()
    }

    pub fn missed(self) -> u64 {
        self.total - self.covered
    }

    /// Returns the percentage. It takes a single division of exact numbers, so that rounding cannot
    /// put a ratio that equals a limit below it.
    pub fn percent(self) -> f64 {
        self.covered as f64 * 100.0 / self.total.max(1) as f64
    }
}

impl Sum for Ratio {
    fn sum<I: Iterator<Item = Self>>(ratios: I) -> Self {
        ratios.fold(Self::default(), |a, b| Self {
            covered: a.covered + b.covered,
            total: a.total + b.total,
        })
    }
}

/// Shows the percentage rounded down, so that a value below the limit is never shown as equal to
/// it.
impl fmt::Display for Ratio {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let hundredths = u128::from(self.covered) * 10_000 / u128::from(self.total.max(1));
        write!(out, "{}%", hundredths as f64 / 100.0)
    }
}
