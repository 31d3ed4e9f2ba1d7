//! Runs `ssh-keygen -Y`, which supports every kind of key, `ssh-agent` and `allowed_signers` files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::hint::hinted;
use crate::process::run_tool;
use crate::text::encoding::decode;
use crate::text::prompt::one_line;

/// Signing in a namespace keeps a signature that was made for git, say, from being valid here.
const NAMESPACE: &str = "goalpost";
/// This leaves time to type a passphrase, or to touch a hardware key.
const TIMEOUT: Duration = Duration::from_mins(5);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// How a run of `ssh-keygen` ended.
enum Exit {
    Success { stdout: String },
    Failure { reason: String },
}

/// Returns the armored signature of `message` by the key at the path `key`.
pub fn sign(message: &[u8], key: &Path) -> Result<String> {
    match run("sign", &[("-f", key.as_ref())], message)? {
        Exit::Success { stdout } => Ok(stdout),
        Exit::Failure { reason } => Err(hinted(
            format!("ssh-keygen could not sign: {reason}"),
            "--key takes a private key, or a public one whose private half is in ssh-agent",
        )),
    }
}

/// Checks one signature. `ssh-keygen` reads it only from a file, so this owns a temporary folder.
pub struct SignatureCheck<'a> {
    message: &'a [u8],
    signature_file: PathBuf,
    folder: TempDir,
}

impl<'a> SignatureCheck<'a> {
    pub fn new(message: &'a [u8], signature: &[u8]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let signature_file = folder.path().join("signature");
        fs_err::write(&signature_file, signature)?;
        Ok(Self {
            message,
            signature_file,
            folder,
        })
    }

    /// Returns the fingerprint of the signing key, or `None` if the signature does not fit the
    /// message.
    pub fn key_fingerprint(&self) -> Result<Option<String>> {
        let options = [("-s", self.signature_file.as_ref())];
        let Exit::Success { stdout } = run("check-novalidate", &options, self.message)? else {
            return Ok(None);
        };
        let fingerprint = stdout
            .split_whitespace()
            .find(|word| word.starts_with("SHA256:"))
            .context("ssh-keygen named no key")?;
        Ok(Some(fingerprint.to_owned()))
    }

    /// Returns the name under which the text of an `allowed_signers` file allows this signature.
    pub fn allowed_name(&self, allowed_signers: &str) -> Result<Option<String>> {
        // `find-principals` stops at a key's first line, which may allow it to sign only commits.
        let lines: Vec<&str> = allowed_signers
            .lines()
            .filter(|line| !is_for_other_namespaces(line))
            .collect();
        let signers_file = self.folder.path().join("allowed_signers");
        fs_err::write(&signers_file, lines.join("\n"))?;

        let signature = ("-s", self.signature_file.as_os_str());
        let signers = ("-f", signers_file.as_os_str());
        let Exit::Success { stdout: names } =
            run("find-principals", &[signature, signers], self.message)?
        else {
            return Ok(None);
        };
        // `find-principals` checks neither the namespace nor the message, so `verify` must follow.
        let is_verified = |name: &&str| {
            let options = [signature, signers, ("-I", name.as_ref())];
            matches!(
                run("verify", &options, self.message),
                Ok(Exit::Success { .. })
            )
        };
        Ok(names.lines().find(is_verified).map(str::to_owned))
    }
}

fn is_for_other_namespaces(line: &str) -> bool {
    line.contains("namespaces=") && !line.contains(NAMESPACE) && !line.contains('*')
}

fn run(operation: &str, options: &[(&str, &OsStr)], message: &[u8]) -> Result<Exit> {
    if which::which("ssh-keygen").is_err() {
        return Err(hinted(
            "a signature needs ssh-keygen, which is not installed",
            "install OpenSSH 8.2 or later",
        ));
    }
    let mut command = Command::new("ssh-keygen");
    command.args(["-Y", operation]);
    for (flag, value) in options {
        command.arg(flag).arg(value);
    }
    command.args(["-n", NAMESPACE]);
    if should_prompt_on_terminal() {
        command.env("SSH_ASKPASS_REQUIRE", "never");
    }
    let output = run_tool(&mut command, message, TIMEOUT, MAX_OUTPUT_BYTES, || Ok(()))?;
    if output.status.success() {
        let stdout = decode(&output.stdout).into_owned();
        Ok(Exit::Success { stdout })
    } else {
        let reason = one_line(&decode(&output.stderr), 500);
        Ok(Exit::Failure { reason })
    }
}

/// Because its stdin is a pipe, `ssh-keygen` would ask for a passphrase in a graphical prompt. The
/// terminal is better if there is one, unless the user has chosen a prompt.
fn should_prompt_on_terminal() -> bool {
    std::env::var_os("SSH_ASKPASS").is_none()
        && std::env::var_os("SSH_ASKPASS_REQUIRE").is_none()
        && std::fs::File::open("/dev/tty").is_ok()
}
