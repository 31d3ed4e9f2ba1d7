//! The hashes that git's index has already, so that a large clean tree need not be read.

use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result};

use super::git::Git;
use super::stamp::nanoseconds;
use super::{ContentId, Stamp};

struct Indexed<'a> {
    object: &'a str,
    size: u64,
    stamp: Stamp,
}

/// Only those that are surely of the bytes on disk. The stamps are compared by goalpost, which unlike git looks at
/// nanoseconds, and cannot be told to assume that a file is unchanged.
pub fn hashes(git: &Git) -> Result<Vec<(Stamp, ContentId)>> {
    // A filter may change a file and keep its size. Git LFS never does.
    let filters = git
        .look_up(&["config", "--name-only", "--get-regexp", r"^filter\."])?
        .unwrap_or_default();
    if filters
        .split(|byte| *byte == b'\n')
        .any(|name| !name.is_empty() && !name.starts_with(b"filter.lfs."))
    {
        return Ok(Vec::new());
    }
    let index = git.own_file("index")?.metadata()?;
    let written = nanoseconds(index.mtime(), index.mtime_nsec());
    let (listing, sizes) = rayon::join(
        || git.ask(&["ls-files", "-z", "--stage", "--debug"]),
        || blob_sizes(git),
    );
    let (listing, sizes) = (String::from_utf8_lossy(&listing?).into_owned(), sizes?);

    let (mut hashes, mut rest, mut sizes) = (Vec::new(), listing.as_str(), sizes.lines());
    while !rest.is_empty() {
        let file = parse(&mut rest).context("git lists its index in an unknown form")?;
        // With another size, git holds it after CRLF conversion or the like.
        let blob = sizes.next().and_then(|line| line.split_once(' '));
        let is_as_on_disk = blob
            .is_some_and(|(object, size)| object == file.object && size.parse() == Ok(file.size));
        if is_as_on_disk && file.stamp.had_settled_before(written) {
            hashes.extend(ContentId::from_hex(file.object).map(|id| (file.stamp, id)));
        }
    }
    Ok(hashes)
}

/// A line for each entry of the index, in order.
fn blob_sizes(git: &Git) -> Result<String> {
    let listing = git.ask(&["ls-files", "-z", "--stage"])?;
    let objects = listing
        .split(|byte| *byte == 0)
        .filter_map(|record| record.split(|byte| *byte == b' ').nth(1));
    let question: Vec<u8> = objects
        .flat_map(|object| object.iter().chain(b"\n"))
        .copied()
        .collect();
    Ok(String::from_utf8(git.ask_with(
        &[
            "cat-file",
            "--buffer",
            "--batch-check=%(objectname) %(objectsize)",
        ],
        &question,
    )?)?)
}

/// Takes one entry off the front of `rest`: a record, and five lines of numbers.
fn parse<'a>(rest: &mut &'a str) -> Option<Indexed<'a>> {
    let (record, after) = rest.split_once('\0')?;
    let (about, path) = record.split_once('\t')?;
    let mut lines = after.splitn(6, '\n');
    let mut line = |label: &str| lines.next()?.trim_start().strip_prefix(label);
    let time = |text: &str| {
        text.split_once(':').and_then(|(seconds, fraction)| {
            Some(nanoseconds(seconds.parse().ok()?, fraction.parse().ok()?))
        })
    };
    let (changed, modified) = (time(line("ctime: ")?)?, time(line("mtime: ")?)?);
    let inode = line("dev: ")?.split_once("ino: ")?.1.parse().ok()?;
    line("uid: ")?;
    let size = line("size: ")?.split('\t').next()?.parse().ok()?;
    *rest = lines.next()?;
    Some(Indexed {
        object: about.split(' ').nth(1)?,
        size,
        stamp: Stamp::new(path, inode, size, modified, changed),
    })
}

#[test]
fn has_the_hash_of_a_clean_file_and_none_of_a_converted_one() {
    let folder = tempfile::tempdir().unwrap();
    let script = "git init -q; echo '*.txt text' > .git/info/attributes; echo a > clean; printf 'a\\r\\n' > b.txt; sleep 0.2; git add -A";
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-ec", script])
        .current_dir(&folder)
        .env("HOME", folder.path())
        .env("GIT_CONFIG_NOSYSTEM", "1");
    assert!(shell.output().unwrap().status.success());
    let stamp = Stamp::of("clean", &folder.path().join("clean").metadata().unwrap());
    assert_eq!(
        hashes(&Git::open(folder.path()).unwrap().unwrap()).unwrap(),
        [(stamp, ContentId::of(b"a\n"))]
    );
}
