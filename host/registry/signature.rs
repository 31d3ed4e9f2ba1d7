//! SSH signatures, made and checked by `ssh-keygen`, which knows every kind of key, agents and `allowed_signers`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::artifact::{Artifact, Signed, signature_section};
use super::pack::SIGNATURE_FILE;
use crate::hint::hinted;
use crate::process::run_tool;
use crate::store::{self, Cache};
use crate::text::encoding::decode;
use crate::text::prompt::one_line;

/// So that a signature made for git or for a file is no signature here.
const NAMESPACE: &str = "goalpost";
/// Long enough to type a passphrase, or to touch a key.
const TIME: Duration = Duration::from_mins(5);
const VERIFIED_CACHE: &str = "signers-1";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signer {
    /// Its fingerprint.
    pub key: String,
    /// Who an `allowed_signers` file says that it is.
    pub name: Option<String>,
}

impl std::fmt::Display for Signer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} ({})",
            self.key,
            self.name.as_deref().unwrap_or("in no allowed_signers file")
        )
    }
}

pub fn changed() -> anyhow::Error {
    hinted(
        "it has changed since it was signed",
        "if it is yours, sign it again with `goalpost plugin sign`; if not, do not use it",
    )
}

/// Signs the plugin's file or the pack's folder at `path` in place, and replaces any earlier signature.
pub fn sign(path: &Path, key: &Path) -> Result<()> {
    let artifact = Artifact::of_path(path)?;
    let Signed { message, .. } = artifact.signed()?;
    let signature = ssh_keygen(&["sign".as_ref(), "-f".as_ref(), key.as_ref()], &message)?
        .map_err(|said| {
            hinted(
                format!("ssh-keygen could not sign: {said}"),
                "--key takes a private key, or a public one whose private half is in ssh-agent",
            )
        })?;
    match artifact {
        Artifact::Plugin(_) => store::write_through(
            path,
            &[&message[..], &signature_section(signature.as_bytes())].concat(),
        ),
        Artifact::Pack(_) if path.is_dir() => {
            store::write_through(&path.join(SIGNATURE_FILE), signature.as_bytes())
        }
        Artifact::Pack(_) => Err(hinted(
            "an archive cannot be signed",
            "sign the pack's folder, and then push that",
        )),
    }
}

/// `None` for an artifact with no signature. The signer must be in every one of `allowed`.
pub fn verify(
    artifact: &Artifact,
    digest: &str,
    allowed: &[PathBuf],
    cache: &Cache,
) -> Result<Option<Signer>> {
    let Signed {
        message,
        signature: Some(signature),
    } = artifact.signed()?
    else {
        return Ok(None);
    };
    let read = |path: &PathBuf| {
        let bytes = fs_err::read(path).map_err(|error| {
            hinted(
                error.to_string(),
                "correct `allowed-signers` in your config or the machine's",
            )
        })?;
        anyhow::Ok(decode(&bytes).replace("\r\n", "\n"))
    };
    let lists = allowed.iter().map(read).collect::<Result<Vec<_>>>()?;
    let all = lists.join("\0");
    // A key or a certificate that is valid only for a time must be looked at each time.
    let is_timeless =
        !all.to_lowercase().contains("valid-") && !all.to_lowercase().contains("cert-authority");
    let key = [
        digest.as_bytes(),
        &lists.len().to_le_bytes(),
        all.as_bytes(),
    ];
    if let Some(signer) = cache.load(VERIFIED_CACHE, &key).filter(|_| is_timeless) {
        return Ok(Some(signer));
    }

    let scratch = tempfile::tempdir()?;
    let (signature_file, list_file) = (
        scratch.path().join("signature"),
        scratch.path().join("allowed_signers"),
    );
    fs_err::write(&signature_file, signature)?;
    let check = |operation: &str, more: &[&OsStr]| {
        ssh_keygen(
            &[
                &[operation.as_ref(), "-s".as_ref(), signature_file.as_ref()],
                more,
            ]
            .concat(),
            &message,
        )
    };
    let good = check("check-novalidate", &[])?.map_err(|_| changed())?;
    let fingerprint = good
        .split_whitespace()
        .find(|word| word.starts_with("SHA256:"))
        .context("ssh-keygen named no key")?;
    let mut signer = Signer {
        key: fingerprint.to_owned(),
        name: None,
    };
    for (path, list) in allowed.iter().zip(lists) {
        let name_in = |lines: &str| {
            fs_err::write(&list_file, lines)?;
            let names =
                check("find-principals", &["-f".as_ref(), list_file.as_ref()])?.unwrap_or_default();
            // Finding a name looks neither at the namespaces that it may sign for, nor at the message.
            let is_allowed = |name: &&str| {
                check(
                    "verify",
                    &[
                        "-f".as_ref(),
                        list_file.as_ref(),
                        "-I".as_ref(),
                        name.as_ref(),
                    ],
                )
                .is_ok_and(|answer| answer.is_ok())
            };
            anyhow::Ok(names.lines().find(is_allowed).map(str::to_owned))
        };
        // ssh-keygen finds only a key's first line, which may be the one that allows it to sign commits.
        let is_for_others = |line: &&str| {
            line.contains("namespaces=") && !line.contains(NAMESPACE) && !line.contains('*')
        };
        let names = name_in(
            &list
                .lines()
                .filter(|line| !is_for_others(line))
                .collect::<Vec<_>>()
                .join("\n"),
        )?;
        let name = names.ok_or_else(|| {
            hinted(
                format!(
                    "its signer is unknown: {} does not allow the key {fingerprint}",
                    path.display()
                ),
                "if you trust that key, add a line to that file: NAME ssh-ed25519 PUBLIC-KEY",
            )
        })?;
        signer.name = Some(name);
    }
    cache.save(VERIFIED_CACHE, &key, &signer);
    Ok(Some(signer))
}

/// Its stdout, or else its complaint.
fn ssh_keygen(arguments: &[&OsStr], message: &[u8]) -> Result<Result<String, String>> {
    which::which("ssh-keygen").map_err(|_| {
        hinted(
            "a signature needs ssh-keygen, which is not installed",
            "install OpenSSH 8.2 or later",
        )
    })?;
    let mut command = Command::new("ssh-keygen");
    // With the message on stdin it would look for a graphical prompt, and not use the terminal that is there.
    if std::env::var_os("SSH_ASKPASS").is_none()
        && std::env::var_os("SSH_ASKPASS_REQUIRE").is_none()
        && std::fs::File::open("/dev/tty").is_ok()
    {
        command.env("SSH_ASKPASS_REQUIRE", "never");
    }
    let output = run_tool(
        command.arg("-Y").args(arguments).args(["-n", NAMESPACE]),
        message,
        TIME,
        1 << 20,
        || Ok(()),
    )?;
    Ok(if output.status.success() {
        Ok(decode(&output.stdout).into_owned())
    } else {
        Err(one_line(&decode(&output.stderr), 500))
    })
}
