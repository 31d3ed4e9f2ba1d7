//! Shows an edit that repeats across a change only once, so that the odd one stands out.

use std::collections::{BTreeSet, HashMap};

use similar::{DiffTag, TextDiff};

use crate::goal::counted;
use crate::text::prompt::one_line;
use crate::workspace::FileDiff;

/// An edit is folded if it is made this often.
const MIN_REPEATS: usize = 3;
/// A longer hunk is a repeat only of one with the very same lines.
const MAX_COMPARED_BYTES: usize = 2000;
const MAX_PATH_BYTES: usize = 300;

/// A changed file, without the hunks that repeat an earlier one.
pub struct FoldedFile<'a> {
    pub file: &'a FileDiff,
    pub diff: String,
    repeats: Vec<Repeat<'a>>,
}

/// The other places where the edit of one hunk is made.
struct Repeat<'a> {
    /// The `@@` line of the hunk that is shown.
    header: &'a str,
    /// A path is here once for each of its hunks.
    paths: Vec<&'a str>,
}

/// Each run of words that a hunk takes out, with what it puts in their place.
type Edit = BTreeSet<(String, String)>;

/// Leaves out a file that has nothing but repeats. It is named where its edit is shown.
pub fn fold(files: &[FileDiff]) -> Vec<FoldedFile<'_>> {
    let edits: Vec<Vec<(&str, Edit)>> = files
        .iter()
        .map(|file| hunks(file.diff.as_deref().unwrap_or_default()))
        .map(|hunks| {
            hunks
                .into_iter()
                .map(|hunk| (hunk, edit_of(hunk)))
                .collect()
        })
        .collect();
    let mut places: HashMap<&Edit, Vec<&str>> = HashMap::new();
    for (file, edits) in files.iter().zip(&edits) {
        for (_, edit) in edits {
            places.entry(edit).or_default().push(&file.path);
        }
    }
    let mut folded = Vec::new();
    for (file, edits) in files.iter().zip(&edits) {
        let mut kept = FoldedFile {
            file,
            diff: String::new(),
            repeats: Vec::new(),
        };
        for (hunk, edit) in edits {
            let Some(paths) = places.get(edit) else {
                continue;
            };
            kept.diff.push_str(hunk);
            if paths.len() >= MIN_REPEATS {
                let header = hunk.lines().next().unwrap_or_default();
                kept.repeats.push(Repeat {
                    header,
                    paths: paths[1..].to_vec(),
                });
                places.remove(edit);
            }
        }
        if edits.is_empty() || !kept.diff.is_empty() {
            folded.push(kept);
        }
    }
    folded
}

fn hunks(diff: &str) -> Vec<&str> {
    let mut starts = vec![0];
    starts.extend(diff.match_indices("\n@@ ").map(|(at, _)| at + 1));
    starts.push(diff.len());
    let hunks = starts.windows(2).map(|pair| &diff[pair[0]..pair[1]]);
    hunks.filter(|hunk| !hunk.is_empty()).collect()
}

fn edit_of(hunk: &str) -> Edit {
    let side = |sign| -> String {
        hunk.split_inclusive('\n')
            .filter_map(|line| line.strip_prefix(sign))
            .collect()
    };
    let (removed, added) = (side('-'), side('+'));
    if hunk.len() > MAX_COMPARED_BYTES {
        return Edit::from([(removed, added)]);
    }
    let (old, new) = (words(&removed), words(&added));
    let diff = TextDiff::from_slices(&old, &new);
    let changes = diff
        .ops()
        .iter()
        .filter(|change| change.tag() != DiffTag::Equal);
    let mut edit: Edit = changes
        .map(|change| {
            (
                old[change.old_range()].concat(),
                new[change.new_range()].concat(),
            )
        })
        .collect();
    // A hunk that keeps a name which it also replaces may have missed a place.
    let kept = side(' ') + &added;
    let kept: BTreeSet<&str> = words(&kept).into_iter().collect();
    let missed = edit
        .iter()
        .map(|(name, _)| name)
        .filter(|name| name.len() > 2 && kept.contains(name.as_str()));
    let missed: Vec<_> = missed.map(|name| (name.clone(), name.clone())).collect();
    edit.extend(missed);
    // Lines that only moved have the same words, and their order is the whole edit.
    if edit.is_empty() {
        Edit::from([(hunk.to_owned(), String::new())])
    } else {
        edit
    }
}

/// Cuts text into single marks and whole dotted names, so that `log.warn` is not `warnings.warn`.
fn words(mut text: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.');
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = text.len() - text.trim_start_matches(is_word).len();
        let (word, rest) = text.split_at(length.max(first.len_utf8()));
        words.push(word);
        text = rest;
    }
    words
}

pub fn quoted_path(path: &str) -> String {
    one_line(&format!("{path:?}"), MAX_PATH_BYTES)
}

impl FoldedFile<'_> {
    /// The host's line that names the file, and says why it has no diff if it has none.
    pub fn title(&self) -> String {
        let FileDiff { path, kind, diff } = self.file;
        match diff {
            Ok(_) => format!("{kind} {}", quoted_path(path)),
            Err(why) => format!("{kind} {} ({why})", quoted_path(path)),
        }
    }

    /// The host's lines about the repeats, each of which names up to `max_paths` files.
    pub fn repeats(&self, max_paths: usize) -> Vec<String> {
        let describe = |Repeat { header, paths }: &Repeat<'_>| {
            let places = counted(paths.len(), "more place");
            let mut paths = paths.clone();
            paths.dedup();
            let mut names: Vec<String> = paths
                .iter()
                .take(max_paths)
                .map(|path| quoted_path(path))
                .collect();
            if let unnamed @ 1.. = paths.len() - names.len() {
                names.push(format!("and {}", counted(unnamed, "more file")));
            }
            format!(
                "[the same words change as at {} in {places}: {}]",
                one_line(header, 60),
                names.join(", ")
            )
        };
        self.repeats.iter().map(describe).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::goal::ChangeKind;

    #[test]
    fn another_receiver_and_a_missed_place_are_no_repeats() {
        let usual = "-log.warn(a)\n+log.warning(a)\n";
        let diffs = [
            usual,
            usual,
            usual,
            "-warnings.warn(a)\n+warnings.warning(a)\n",
            &format!("{usual} log.warn(b)\n"),
        ];
        let file = |(index, diff): (usize, &&str)| FileDiff {
            path: index.to_string(),
            kind: ChangeKind::Modified,
            diff: Ok(format!("@@ -1 +1 @@\n{diff}")),
        };
        let files: Vec<_> = diffs.iter().enumerate().map(file).collect();
        let shown: Vec<_> = fold(&files)
            .iter()
            .map(|it| it.file.path.as_str())
            .collect();
        assert_eq!(shown, ["0", "3", "4"]);
    }

    #[test]
    fn the_odd_edit_stays_when_the_others_are_folded() {
        let file = |name: &str, call: &str| FileDiff {
            path: format!("{name}.py"),
            kind: ChangeKind::Modified,
            diff: Ok(format!(
                "@@ -1 +1 @@\n-log.warn({name})\n+log.{call}({name})\n"
            )),
        };
        let files = [
            file("a", "warning"),
            file("b", "warning"),
            file("c", "debug"),
            file("d", "warning"),
        ];
        let folded = fold(&files);
        let titles: Vec<_> = folded.iter().map(FoldedFile::title).collect();
        assert_eq!(titles, [r#"modified "a.py""#, r#"modified "c.py""#]);
        assert_eq!(
            folded[0].repeats(1),
            [
                r#"[the same words change as at @@ -1 +1 @@ in 2 more places: "b.py", and 1 more file]"#
            ]
        );
        assert_eq!(fold(&files[..3]).len(), 3);
    }
}
