//! Cuts the change to a file into hunks, and takes some of them back. It works on bytes, so that
//! line endings and encodings stay exactly as they are.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Lines of the baseline, and the current lines that replaced them. Lines count from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    pub baseline: Range<usize>,
    pub current: Range<usize>,
}

/// Past this many lines on both sides together, the part that differs is one hunk. A diff can take
/// time quadratic in the lines, and a deadline would make its result differ from run to run.
const MAX_DIFFED_LINES: usize = 40_000;

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

/// Where lines were replaced one for one, each is a hunk of its own, so that an edit to a test can
/// be undone without the edit to the code on the line above it.
pub fn hunks_between(baseline: &[u8], current: &[u8]) -> Vec<Hunk> {
    let old = lines(baseline);
    let new = lines(current);
    let is_same = |(old, new): &(&&[u8], &&[u8])| old == new;
    let prefix = old.iter().zip(&new).take_while(is_same).count();
    let from_end = old[prefix..].iter().rev().zip(new[prefix..].iter().rev());
    let suffix = from_end.take_while(is_same).count();
    if old.len() + new.len() - 2 * (prefix + suffix) > MAX_DIFFED_LINES {
        return vec![Hunk {
            baseline: prefix..old.len() - suffix,
            current: prefix..new.len() - suffix,
        }];
    }

    let mut hunks = Vec::new();
    // The positions are counted here, because `similar` gives no reliable one for an empty side.
    let mut old_line = 0;
    let mut new_line = 0;
    for operation in capture_diff_slices(Algorithm::Patience, &old, &new) {
        let baseline = old_line..old_line + operation.old_range().len();
        let current = new_line..new_line + operation.new_range().len();
        old_line = baseline.end;
        new_line = current.end;
        if operation.tag() == DiffTag::Equal {
            continue;
        }
        if baseline.len() == current.len() {
            let one_line = |(old, new): (usize, usize)| Hunk {
                baseline: old..old + 1,
                current: new..new + 1,
            };
            hunks.extend(baseline.zip(current).map(one_line));
        } else {
            hunks.push(Hunk { baseline, current });
        }
    }
    hunks
}

/// Returns `current` with the baseline's lines in place of each of `undone`, which are in order.
pub fn undo_hunks(baseline: &[u8], current: &[u8], undone: &[Hunk]) -> Vec<u8> {
    let old = lines(baseline);
    let new = lines(current);
    let mut result: Vec<&[u8]> = Vec::new();
    let mut next = 0;
    for hunk in undone {
        result.extend(&new[next..hunk.current.start]);
        result.extend(&old[hunk.baseline.clone()]);
        next = hunk.current.end;
    }
    result.extend(&new[next..]);
    result.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn undoing_every_hunk_gives_the_baseline(
            old in "([abc]{0,2}\r?\n){0,12}[ab]?",
            new in "([abc]{0,2}\r?\n){0,12}[ab]?",
        ) {
            let hunks = hunks_between(old.as_bytes(), new.as_bytes());
            assert_eq!(undo_hunks(old.as_bytes(), new.as_bytes(), &hunks), old.as_bytes());
            assert_eq!(undo_hunks(old.as_bytes(), new.as_bytes(), &[]), new.as_bytes());
        }
    }

    #[test]
    fn neighbouring_lines_can_be_undone_apart() {
        let old = b"old code\nold test\n";
        let new = b"new code\nnew test\n";
        let hunks = hunks_between(old, new);
        assert_eq!(undo_hunks(old, new, &hunks[1..]), b"new code\nold test\n");
    }
}
