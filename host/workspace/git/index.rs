//! Takes file hashes from git's index, so that a large clean tree need not be read.
//!
//! These hashes are only a shortcut. Any entry that is in doubt is left out, and its file is then
//! hashed from disk.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use gix_index::entry::{Flags, Mode, stat::Time};

use super::Git;
use crate::workspace::paths::path_bytes;
use crate::workspace::stamp::nanoseconds;
use crate::workspace::{ContentId, Stamp};

/// An entry with one of these flags is in conflict, has no content yet, or is never compared with
/// its file by git.
const UNTRUSTED_FLAGS: Flags = Flags::STAGE_MASK
    .union(Flags::INTENT_TO_ADD)
    .union(Flags::ASSUME_VALID)
    .union(Flags::SKIP_WORKTREE);

/// Holds what the index recorded about one file when git hashed it.
struct IndexedFile {
    id: ContentId,
    size: u64,
    stamp: Stamp,
}

/// Returns each hash with the stamp that its file had. The caller compares that with the file's
/// present stamp, which is stricter than git's own test, because it includes nanoseconds.
pub fn hashes(git: &Git) -> Result<Vec<(Stamp, ContentId)>> {
    if !stores_plain_sha1_blobs(git)? {
        return Ok(Vec::new());
    }
    let index = Index::read(&git.git_path("index")?)?;
    // The checksum takes about as long as reading the index, so it is verified while git works.
    let (verified, files) = rayon::join(
        || index.verify_checksum(),
        || with_true_sizes(git, index.files_under(git.relative_folder())),
    );
    verified?;
    Ok(files?.iter().map(|file| (file.stamp, file.id)).collect())
}

/// Returns false for a repository that names a hash function, because a [`ContentId`] is always
/// SHA-1. It also returns false if a filter is configured, because a filter may change a file and
/// keep its size. Git LFS never does that.
fn stores_plain_sha1_blobs(git: &Git) -> Result<bool> {
    let pattern = r"^(filter\.|extensions\.objectformat$)";
    let names = git.look_up(&["config", "--name-only", "--get-regexp", pattern])?;
    let names = names.unwrap_or_default();
    let mut names = names.split(|byte| *byte == b'\n');
    Ok(names.all(|name| name.is_empty() || name.starts_with(b"filter.lfs.")))
}

struct Index {
    file: gix_index::File,
    /// This is the file's modification time, in nanoseconds since 1970.
    written_at: i64,
}

impl Index {
    /// Reads the index, and merges in its shared half if it is split. No checksum is verified yet.
    fn read(path: &Path) -> Result<Self> {
        // The time is taken first. If git replaces the index meanwhile, fewer entries are trusted.
        let metadata = fs_err::metadata(path)?;
        ensure!(metadata.is_file(), "{} is not a file", path.display());
        let options = gix_index::decode::Options {
            // The threaded decoder panics on a damaged table of offsets.
            thread_limit: Some(1),
            ..Default::default()
        };
        let skip_checksum = true;
        let file = gix_index::File::at(path, gix_index::hash::Kind::Sha1, skip_checksum, options)
            .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
        Ok(Self {
            file,
            written_at: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
        })
    }

    /// This does not cover the shared half of a split index, or an index that git wrote with no
    /// checksum. A damaged entry there matches no file's stamp, or names no blob of its size.
    fn verify_checksum(&self) -> Result<()> {
        let verified = self.file.verify_integrity();
        verified.map_err(|error| anyhow!("{} is damaged: {error}", self.file.path().display()))
    }

    /// Returns the trustworthy entries under `folder`, which is relative to the repository's top.
    fn files_under(&self, folder: &Path) -> Vec<IndexedFile> {
        let prefix = folder.join("");
        let in_folder = |entry: &gix_index::Entry| {
            let path = entry.path(&self.file).strip_prefix(path_bytes(&prefix))?;
            indexed_file(entry, path)
        };
        // A file that was written just before the index may have changed again with the same stamp.
        let had_settled = |file: &IndexedFile| file.stamp.had_settled_by_file_time(self.written_at);
        let entries = self.file.entries().iter();
        entries.filter_map(in_folder).filter(had_settled).collect()
    }
}

fn indexed_file(entry: &gix_index::Entry, path: &[u8]) -> Option<IndexedFile> {
    // The other modes are those of a submodule, and of a whole folder in a sparse index.
    let is_blob = [Mode::FILE, Mode::FILE_EXECUTABLE, Mode::SYMLINK].contains(&entry.mode);
    if !is_blob || entry.flags.intersects(UNTRUSTED_FLAGS) {
        return None;
    }
    let time = |time: Time| nanoseconds(time.secs.into(), time.nsecs.into());
    let size = u64::from(entry.stat.size);
    let stamp = Stamp::new(
        str::from_utf8(path).ok()?,
        entry.stat.ino.into(),
        size,
        time(entry.stat.mtime),
        time(entry.stat.ctime),
    );
    let id = ContentId(entry.id.as_bytes().try_into().ok()?);
    Some(IndexedFile { id, size, stamp })
}

/// Keeps the files whose blob exists and has their size. A blob of another size was converted when
/// git added it, as when CRLF becomes LF.
fn with_true_sizes(git: &Git, files: Vec<IndexedFile>) -> Result<Vec<IndexedFile>> {
    let mut request = String::new();
    for file in &files {
        request.push_str(&file.id.to_hex());
        request.push('\n');
    }
    let format = "--batch-check=%(objectname) %(objectsize)";
    // A partial clone would fetch each blob that it lacks, one at a time.
    let cat_file = git
        .command(&["cat-file", "--buffer", format])
        .env("GIT_NO_LAZY_FETCH", "1");
    let answer = cat_file.stdin(request.as_bytes()).run()?;

    let mut kept = Vec::with_capacity(files.len());
    for (file, line) in files.into_iter().zip(str::from_utf8(&answer)?.lines()) {
        if let Some((object, size)) = line.split_once(' ')
            && ContentId::from_hex(object) == Some(file.id)
            && size.parse() == Ok(file.size)
        {
            kept.push(file);
        }
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// This commits three files, late enough after writing them that their stamps have settled.
    const COMMIT: &str = "mkdir in out; echo 1 > a; echo 22 > in/b; echo 333 > out/c
        sleep 0.2; git add -A; git commit -qm x";
    const ALL: [&str; 3] = ["a", "in/b", "out/c"];

    struct Repository(tempfile::TempDir);

    impl Repository {
        fn new(init_options: &str, script: &str) -> Self {
            let repository = Self(tempfile::tempdir().unwrap());
            std::fs::create_dir(repository.0.path().join("work")).unwrap();
            repository.sh(&format!(
                "git init -q {init_options}; git config user.name x; git config user.email x@x
                {script}"
            ));
            repository
        }

        fn committed() -> Self {
            Self::new("", COMMIT)
        }

        fn sh(&self, script: &str) {
            let mut shell = Command::new("sh");
            crate::process::remove_git_variables(&mut shell);
            let output = shell
                .args(["-ec", script])
                .current_dir(self.0.path().join("work"))
                .env("HOME", self.0.path())
                .env("GIT_CONFIG_NOSYSTEM", "1")
                .output()
                .unwrap();
            let stderr = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{script}: {stderr}");
        }

        fn hashes(&self, folder: &str) -> Result<Vec<(Stamp, ContentId)>> {
            hashes(&Git::open(&self.0.path().join(folder))?.unwrap())
        }

        /// Asserts that the index gives the true stamps and hashes of `paths`, and nothing else.
        #[track_caller]
        fn assert_gives(&self, folder: &str, paths: &[&str]) {
            let on_disk = |path: &&str| {
                let file = self.0.path().join(folder).join(path);
                let stamp = Stamp::of(path, &file.metadata().unwrap());
                (stamp, ContentId::of(&std::fs::read(file).unwrap()))
            };
            let expected: Vec<_> = paths.iter().map(on_disk).collect();
            assert_eq!(self.hashes(folder).unwrap(), expected);
        }

        fn index(&self) -> std::path::PathBuf {
            self.0.path().join("work/.git/index")
        }
    }

    #[test]
    fn has_the_hash_of_a_clean_file_and_none_of_a_converted_one() {
        let script = "echo '*.txt text' > .git/info/attributes
            echo a > clean; printf 'a\\r\\n' > b.txt; sleep 0.2; git add -A";
        Repository::new("", script).assert_gives("work", &["clean"]);
    }

    #[test]
    fn reads_versions_2_to_4() {
        let repository = Repository::committed();
        // git writes version 3 only while some entry has an extended flag.
        for (version, script) in [
            (2, "git update-index --index-version 2"),
            (3, "touch new; git add -N new"),
            (4, "git update-index --index-version 4"),
        ] {
            repository.sh(script);
            assert_eq!(std::fs::read(repository.index()).unwrap()[7], version);
            repository.assert_gives("work", &ALL);
        }
    }

    #[test]
    fn merges_both_halves_of_a_split_index() {
        let repository = Repository::committed();
        repository.sh(
            "git config splitIndex.maxPercentChange 100; git update-index --split-index
            echo edited > a; echo new > d; rm in/b; sleep 0.2; git add -A",
        );
        repository.assert_gives("work", &["a", "d", "out/c"]);
        repository.sh("rm .git/sharedindex.*");
        assert!(repository.hashes("work").is_err());
    }

    #[test]
    fn leaves_out_the_folders_of_a_sparse_index() {
        let repository = Repository::committed();
        repository.sh("git sparse-checkout set --cone --sparse-index in; grep -q sdir .git/index");
        repository.assert_gives("work", &["a", "in/b"]);
    }

    #[test]
    fn a_linked_worktree_has_its_own_index() {
        let repository = Repository::committed();
        repository.sh("git worktree add -q ../linked; cd ../linked
            echo edited > a; sleep 0.2; git add -A");
        repository.assert_gives("linked", &ALL);
    }

    #[test]
    fn a_subfolder_gets_only_its_own_files_by_their_paths_from_there() {
        let repository = Repository::new("", &format!("mkdir inner; echo x > inner/b; {COMMIT}"));
        repository.assert_gives("work/in", &["b"]);
    }

    #[test]
    fn leaves_out_entries_that_git_does_not_keep_in_step_with_their_files() {
        let conflict = "git checkout -qb other; echo x > a; git commit -qam x
            git checkout -q -; echo y > a; git commit -qam y; ! git merge -q other";
        for script in [
            "git update-index --assume-unchanged a",
            "git update-index --skip-worktree a",
            "git rm -q --cached a; : > a; sleep 0.2; git add -N a",
            &format!("{conflict}; git ls-files -u | grep -q ."),
        ] {
            let repository = Repository::committed();
            repository.sh(script);
            repository.assert_gives("work", &["in/b", "out/c"]);
        }
    }

    #[test]
    fn gives_nothing_that_is_in_doubt() {
        for script in [
            "git config filter.any.clean cat",
            "touch -t 202001010000 .git/index",
            "rm -rf .git/objects/??",
        ] {
            let repository = Repository::committed();
            repository.sh(script);
            repository.assert_gives("work", &[]);
        }
        Repository::new("--object-format=sha256", COMMIT).assert_gives("work", &[]);
    }

    #[test]
    fn a_damaged_index_is_an_error() {
        let repository = Repository::committed();
        let sound = std::fs::read(repository.index()).unwrap();
        let mut flipped = sound.clone();
        flipped[60] ^= 1;
        for damaged in [&flipped[..], &sound[..sound.len() / 2], b"DIRC", b""] {
            std::fs::write(repository.index(), damaged).unwrap();
            assert!(repository.hashes("work").is_err());
        }
    }

    /// `index.skipHash` writes zeros in place of the checksum.
    #[test]
    fn no_damaged_byte_gives_a_false_hash_when_the_index_has_no_checksum() {
        let repository = Repository::committed();
        let mut sound = std::fs::read(repository.index()).unwrap();
        sound.last_chunk_mut::<20>().unwrap().fill(0);
        std::fs::write(repository.index(), &sound).unwrap();
        repository.assert_gives("work", &ALL);
        let true_hashes = repository.hashes("work").unwrap();

        for position in 0..sound.len() {
            let mut damaged = sound.clone();
            damaged[position] ^= 0x41;
            std::fs::write(repository.index(), damaged).unwrap();
            let hashes = repository.hashes("work").unwrap_or_default();
            for (stamp, id) in &true_hashes {
                let is_false = |found: &(Stamp, ContentId)| found.0 == *stamp && found.1 != *id;
                assert!(!hashes.iter().any(is_false), "at byte {position}");
            }
        }
    }
}
