//! Fetches `git+` sources with the user's own git, so that its credentials, proxies and SSH
//! settings apply.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use reqwest::Url;

use super::http::TRANSFER_TIME;
use super::{Artifact, MAX_ARTIFACT_BYTES, PackFiles};
use crate::hint::hinted;
use crate::notice;
use crate::process::{GitCommand, GitFailure};
use crate::text::encoding::decode;
use crate::text::prompt::one_line;
use crate::workspace::CONFIG_FILE;

const MAX_REPOSITORY_BYTES: u64 = 1 << 30;
/// These turn off every conversion, so that a file has its committed bytes on every machine.
const PLAIN_ATTRIBUTES: &str =
    "* -text -eol -ident -filter -export-ignore -export-subst -working-tree-encoding\n";
const PATH_HINT: &str = "end the source with #PATH, where PATH is a .wasm file or a pack's folder";

/// Returns what `path` holds at `reference`, and the commit that `reference` resolved to.
pub fn fetch(url: &Url, reference: &str, path: &str) -> Result<(Artifact, String)> {
    let _task = notice::begin(&format!("Fetching {url}"), false);
    let (repository, commit) =
        fetch_in_any_format(url, reference).map_err(|error| with_hint(error, url))?;
    let artifact = repository
        .read(&commit, path)
        .map_err(|error| with_hint(error, url))
        .with_context(|| format!("in commit {}", &commit[..12]))?;
    Ok((artifact, commit))
}

/// A repository can fetch only from one with the same hash function, so this tries SHA-1 and
/// then SHA-256. git's own default may be either.
fn fetch_in_any_format<'a>(url: &'a Url, reference: &str) -> Result<(Scratch<'a>, String)> {
    let attempt = |init_options: &[&str]| {
        let repository = Scratch::init(url, init_options)?;
        let commit = repository.fetch(reference)?;
        Ok((repository, commit))
    };

    match attempt(&["--object-format=sha1"]) {
        Err(error) if git_said(&error, "mismatched algorithms") => {
            attempt(&["--object-format=sha256"])
        }
        result => result,
    }
}

/// git exits with the same code for most failures, so only its stderr tells them apart.
fn git_said(error: &anyhow::Error, words: &str) -> bool {
    error
        .downcast_ref::<GitFailure>()
        .is_some_and(|failure| failure.stderr.contains(words))
}

/// Words a [`GitFailure`] for the user, and leaves any other error as it is.
fn with_hint(error: anyhow::Error, url: &Url) -> anyhow::Error {
    match error.downcast::<GitFailure>() {
        Ok(failure) => hinted(
            format!("git failed: {}", one_line(&failure.stderr, 600)),
            format!(
                "check the ref, and see whether `git ls-remote {url}` works without asking anything"
            ),
        ),
        Err(error) => error,
    }
}

/// Holds a temporary bare repository, into which one source is fetched.
struct Scratch<'a> {
    folder: tempfile::TempDir,
    url: &'a Url,
}

impl<'a> Scratch<'a> {
    fn init(url: &'a Url, options: &[&str]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let attributes = folder.path().join("info/attributes");
        let repository = Self { folder, url };
        repository.git(&[&["init", "--quiet", "--bare", "--template="], options].concat())?;
        crate::store::replace_user_file(&attributes, PLAIN_ATTRIBUTES.as_bytes())?;
        Ok(repository)
    }

    /// Fetches `reference`, and returns the full ID of its commit.
    fn fetch(&self, reference: &str) -> Result<String> {
        let local_name = self.download(reference)?;
        let revision = format!("{local_name}^{{commit}}");
        match self.git(&["rev-parse", "--verify", &revision]) {
            Ok(commit) => Ok(decode(&commit).trim().to_owned()),
            Err(error) if error.is::<GitFailure>() => Err(hinted(
                format!("{} has no commit {reference}", self.url),
                "if it was rewritten, `goalpost plugin update` takes what the ref names now",
            )),
            Err(error) => Err(error),
        }
    }

    /// Downloads as little as the server allows, and returns the name that `reference` has here.
    fn download<'r>(&self, reference: &'r str) -> Result<&'r str> {
        let url = self.url.as_str();
        let Err(error) = self.git_fetch(&["--depth=1", "--", url, reference]) else {
            return Ok("FETCH_HEAD");
        };
        let is_commit_id =
            reference.len() >= 7 && reference.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_commit_id && error.is::<GitFailure>() {
            // Not every server serves a commit by its ID, so all branches and tags are fetched.
            let branches = "+refs/heads/*:refs/heads/*";
            let tags = "+refs/tags/*:refs/tags/*";
            self.git_fetch(&["--", url, branches, tags])?;
            return Ok(reference);
        }
        if git_said(&error, "shallow") {
            // Not every server serves a shallow history.
            self.git_fetch(&["--", url, reference])?;
            return Ok("FETCH_HEAD");
        }
        Err(error)
    }

    /// Reads a file, a pack's folder, or a folder with exactly one `.wasm` file.
    fn read(&self, commit: &str, path: &str) -> Result<Artifact> {
        let object = format!("{commit}:{path}");
        let object_type = match self.git(&["cat-file", "-t", &object]) {
            Err(error) if error.is::<GitFailure>() => {
                return Err(hinted(format!("there is no `{path}`"), PATH_HINT));
            }
            result => result?,
        };
        if object_type.starts_with(b"blob") {
            return Artifact::of_bytes(self.git(&["cat-file", "blob", &object])?);
        }
        let listing = self.git(&["ls-tree", "-z", "--name-only", &object])?;
        let listing = decode(&listing);
        if listing.split('\0').any(|name| name == CONFIG_FILE) {
            return self.read_pack(&object);
        }
        let components: Vec<&str> = listing
            .split('\0')
            .filter(|name| name.to_lowercase().ends_with(".wasm"))
            .collect();
        match components[..] {
            [only] if path.is_empty() => self.read(commit, only),
            [only] => self.read(commit, &format!("{path}/{only}")),
            _ => Err(hinted(
                format!(
                    "the folder has no {CONFIG_FILE}, and {} .wasm files",
                    components.len()
                ),
                PATH_HINT,
            )),
        }
    }

    fn read_pack(&self, tree: &str) -> Result<Artifact> {
        let listing = self.git(&["ls-tree", "-rz", tree])?;
        let mut records = listing.split(|byte| *byte == 0);
        let has_submodule = records.any(|record| record.starts_with(b"160000"));
        ensure!(
            !has_submodule,
            "the pack has a submodule, whose files git would leave out"
        );
        let archive = self.git(&["archive", "--format=tar", tree])?;
        Ok(Artifact::Pack(PackFiles::from_archive(&archive)?.into()))
    }

    fn git_fetch(&self, arguments: &[&str]) -> Result<()> {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        self.git(&[&fetch, arguments].concat())?;
        Ok(())
    }

    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        // Plain HTTP is allowed only if the source asks for it, so a redirect cannot drop TLS.
        let allow_http = match self.url.scheme() {
            "http" => "always",
            _ => "never",
        };
        GitCommand::new(self.folder.path(), arguments)
            .env("GIT_DIR", self.folder.path())
            // `git_said` looks for English words.
            .env("LC_ALL", "C")
            .config("protocol.http.allow", allow_http)
            .config("protocol.git.allow", "never")
            .config("maintenance.auto", "false")
            .config("gc.auto", "0")
            .config("http.lowSpeedLimit", "1")
            .config("http.lowSpeedTime", "60")
            .about_remote(self.url.as_str())
            .default_timeout(TRANSFER_TIME)
            .max_output_bytes(MAX_ARTIFACT_BYTES)
            .run_polling(|| self.ensure_within_size_limit())
    }

    fn ensure_within_size_limit(&self) -> Result<()> {
        ensure!(
            folder_size(self.folder.path()) <= MAX_REPOSITORY_BYTES,
            "{} is larger than the limit of 1 GiB",
            self.url
        );
        Ok(())
    }
}

fn folder_size(folder: &Path) -> u64 {
    ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .flatten()
        .filter_map(|file| file.metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}
