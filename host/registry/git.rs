//! `git+` sources, through the user's own git, so that its credentials, proxies and SSH settings hold.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use reqwest::Url;

use super::http::TRANSFER_TIME;
use super::{Artifact, MAX_ARTIFACT_BYTES, PackFiles};
use crate::hint::hinted;
use crate::notice;
use crate::process::{GIT_TIMEOUT, Timeout, Tool, remove_git_variables};
use crate::text::encoding::decode;
use crate::text::prompt::one_line;
use crate::workspace::CONFIG_FILE;

const MAX_REPOSITORY_BYTES: u64 = 1 << 30;
/// So that a file is the bytes that were committed, on every machine.
const PLAIN_ATTRIBUTES: &str =
    "* -text -eol -ident -filter -export-ignore -export-subst -working-tree-encoding\n";

struct Scratch<'a> {
    folder: tempfile::TempDir,
    url: &'a Url,
}

/// What `path` holds at `reference`, and the commit that this is.
pub fn fetch(url: &Url, reference: &str, path: &str) -> Result<(Artifact, String)> {
    let _task = notice::begin(&format!("Fetching {url}"), false);
    let attempt = |options: &[&str]| {
        let scratch = Scratch {
            folder: tempfile::tempdir()?,
            url,
        };
        scratch.git(&[&["init", "--quiet", "--bare", "--template="], options].concat())?;
        crate::store::write_through(
            &scratch.folder.path().join("info/attributes"),
            PLAIN_ATTRIBUTES.as_bytes(),
        )?;
        scratch.fetch(reference).map(|commit| (scratch, commit))
    };
    let (scratch, commit) = match attempt(&[]) {
        Err(error) if error.to_string().contains("mismatched algorithms") => {
            attempt(&["--object-format=sha256"])?
        }
        other => other?,
    };
    let artifact = scratch
        .read(&format!("{commit}:{path}"))
        .with_context(|| format!("in commit {}", &commit[..12]))?;
    Ok((artifact, commit))
}

impl Scratch<'_> {
    fn fetch(&self, reference: &str) -> Result<String> {
        let fetch = |more: &[&str]| {
            self.try_git(
                &[
                    &["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"],
                    more,
                ]
                .concat(),
            )
        };
        let is_commit =
            reference.len() >= 7 && reference.bytes().all(|byte| byte.is_ascii_hexdigit());
        let name = match fetch(&["--depth=1", "--", self.url.as_str(), reference])? {
            Ok(_) => "FETCH_HEAD",
            // Not every server gives a commit by its name, or a shallow history.
            Err(error) if is_commit || error.to_string().contains("shallow") => {
                let wanted = if is_commit {
                    ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
                } else {
                    [reference; 2]
                };
                fetch(&[&["--", self.url.as_str()], &wanted[..]].concat())??;
                if is_commit { reference } else { "FETCH_HEAD" }
            }
            Err(error) => return Err(error),
        };
        let gone = |_| {
            hinted(
                format!("{} has no commit {reference}", self.url),
                "if it was rewritten, `goalpost plugin update` takes what the ref names now",
            )
        };
        let commit = self
            .try_git(&["rev-parse", "--verify", &format!("{name}^{{commit}}")])?
            .map_err(gone)?;
        Ok(decode(&commit).trim().to_owned())
    }

    fn read(&self, object: &str) -> Result<Artifact> {
        let wanted = "end the source with #PATH, where PATH is a .wasm file or a pack's folder";
        let missing = |_| {
            hinted(
                format!(
                    "there is no `{}`",
                    object.split_once(':').unwrap_or_default().1
                ),
                wanted,
            )
        };
        if self
            .try_git(&["cat-file", "-t", object])?
            .map_err(missing)?
            .starts_with(b"blob")
        {
            return Artifact::of_bytes(self.git(&["cat-file", "blob", object])?);
        }
        let listing = self.git(&["ls-tree", "-z", "--name-only", object])?;
        let listing = decode(&listing);
        let components: Vec<&str> = listing
            .split('\0')
            .filter(|name| name.to_lowercase().ends_with(".wasm"))
            .collect();
        if listing.split('\0').any(|name| name == CONFIG_FILE) {
            let is_submodule = |record: &[u8]| record.starts_with(b"160000");
            ensure!(
                !self
                    .git(&["ls-tree", "-rz", object])?
                    .split(|byte| *byte == 0)
                    .any(is_submodule),
                "the pack has a submodule, whose files git would leave out"
            );
            Ok(Artifact::Pack(
                PackFiles::from_archive(&self.git(&["archive", "--format=tar", object])?)?.into(),
            ))
        } else if let [only] = components[..] {
            self.read(&format!(
                "{object}{}{only}",
                if object.ends_with(':') { "" } else { "/" }
            ))
        } else {
            Err(hinted(
                format!(
                    "the folder has no {CONFIG_FILE}, and {} .wasm files",
                    components.len()
                ),
                wanted,
            ))
        }
    }

    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.try_git(arguments)?
    }

    /// The inner error is git's refusal. The outer one is for a git that gave no answer, as after a timeout.
    fn try_git(&self, arguments: &[&str]) -> Result<Result<Vec<u8>>> {
        let mut git = Command::new("git");
        git.arg("--git-dir")
            .arg(self.folder.path())
            .current_dir(self.folder.path());
        let plain_http = if self.url.scheme() == "http" {
            "always"
        } else {
            "never"
        };
        git.args([
            "-c",
            &format!("protocol.http.allow={plain_http}"),
            "-c",
            "protocol.git.allow=never",
        ]);
        git.args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "maintenance.auto=false",
            "-c",
            "gc.auto=0",
        ]);
        git.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"])
            .args(arguments);
        // Nobody may be there to answer.
        git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        remove_git_variables(&mut git);
        let within_bounds = || {
            ensure!(
                size_of(self.folder.path()) <= MAX_REPOSITORY_BYTES,
                "{} is larger than the limit of 1 GiB",
                self.url
            );
            Ok(())
        };
        let timeout = Timeout {
            default: TRANSFER_TIME,
            ..GIT_TIMEOUT
        };
        let deadline = timeout.for_work(format!("`git {}` of {}", arguments[0], self.url))?;
        let output = Tool {
            max_bytes: MAX_ARTIFACT_BYTES,
            ..Tool::new(deadline)
        }
        .run(&mut git, within_bounds)?;
        if !output.status.success() {
            let hint = format!(
                "check the ref, and see whether `git ls-remote {}` works without asking anything",
                self.url
            );
            return Ok(Err(hinted(
                format!("git failed: {}", one_line(&decode(&output.stderr), 600)),
                hint,
            )));
        }
        Ok(Ok(output.stdout))
    }
}

fn size_of(folder: &Path) -> u64 {
    let files = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .flatten();
    files
        .filter_map(|file| file.metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}
