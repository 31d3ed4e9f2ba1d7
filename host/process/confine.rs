//! Confines a command's writes to the workspace and temporary folders. Reading and the network stay open.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::process::Command;

use super::Launcher;
use crate::hint::hinted;

const ALWAYS_WRITABLE: [&str; 9] = [
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];

pub struct Confinement {
    writable: Vec<PathBuf>,
    /// Stands in for the user's cache folder, without which tools such as Go refuse to work.
    cache: tempfile::TempDir,
}

pub fn ensure_confinable() -> Result<()> {
    system::probe().map_err(|error| {
        hinted(
            format!("--auto needs the system to confine writes, and it cannot: {error:#}"),
            format!("{}; or leave out --auto", system::NEEDS),
        )
    })
}

impl Launcher {
    /// A launcher whose [`Launcher::shell`] is confined.
    pub fn confined(self) -> Result<Self> {
        let folders = [self.folder.clone(), std::env::temp_dir()]
            .into_iter()
            .chain(ALWAYS_WRITABLE.map(PathBuf::from));
        let writable = folders
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        let cache = tempfile::Builder::new()
            .prefix("goalpost-cache-")
            .tempdir()?;
        Ok(Self {
            confinement: Some(Arc::new(Confinement { writable, cache })),
            ..self
        })
    }
}

impl Confinement {
    pub(super) fn command(&self, launcher: &Launcher, program: &Path) -> Result<Command> {
        let mut command = system::command(launcher, program, &self.writable)?;
        command.env("XDG_CACHE_HOME", self.cache.path());
        Ok(command)
    }
}

#[cfg(target_os = "linux")]
mod system {
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
        RulesetCreated, RulesetCreatedAttr,
    };

    use super::{Command, Launcher, Path, PathBuf, Result};

    pub const NEEDS: &str = "it takes Linux 6.2 or later, with Landlock turned on";

    fn ruleset(writable: &[PathBuf]) -> Result<RulesetCreated> {
        // The third version is the first that also stops a file from being truncated.
        let writes = AccessFs::from_write(ABI::V3);
        let mut ruleset = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(writes)?
            .create()?;
        for path in writable {
            let access = if path.is_dir() {
                writes
            } else {
                writes & AccessFs::from_file(ABI::V3)
            };
            ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(path)?, access))?;
        }
        Ok(ruleset)
    }

    pub fn probe() -> Result<()> {
        ruleset(&[]).map(drop)
    }

    pub fn command(launcher: &Launcher, program: &Path, writable: &[PathBuf]) -> Result<Command> {
        let (mut command, mut ruleset) = (launcher.command(program), Some(ruleset(writable)?));
        #[expect(
            unsafe_code,
            reason = "between fork and exec this makes two system calls, and allocates nothing"
        )]
        unsafe {
            command.pre_exec(
                move || match ruleset.take().map(RulesetCreated::restrict_self) {
                    Some(Ok(_)) => Ok(()),
                    _ => Err(std::io::ErrorKind::PermissionDenied.into()),
                },
            );
        }
        Ok(command)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Command, Launcher, Path, PathBuf, Result};

    pub const NEEDS: &str = "it takes macOS's sandbox-exec, outside any other sandbox";
    const SEATBELT: &str = "/usr/bin/sandbox-exec";
    const PROFILE: &str = r#"(version 1) (allow default) (deny file-write*) (allow file-write* (regex #"^/dev/(fd/|ttys)"))"#;

    pub fn probe() -> Result<()> {
        let output = std::process::Command::new(SEATBELT)
            .args(["-p", PROFILE, "/usr/bin/true"])
            .output()?;
        anyhow::ensure!(
            output.status.success(),
            "{}",
            crate::text::encoding::decode(&output.stderr).trim()
        );
        Ok(())
    }

    #[expect(clippy::unnecessary_wraps, reason = "it can fail on Linux")]
    pub fn command(launcher: &Launcher, program: &Path, writable: &[PathBuf]) -> Result<Command> {
        let (mut command, mut profile) = (launcher.command(SEATBELT), vec![PROFILE.to_owned()]);
        // As parameters, so that no folder's name is read as part of the profile.
        for (index, path) in writable.iter().enumerate() {
            let mut parameter = std::ffi::OsString::from(format!("W{index}="));
            parameter.push(path);
            command.arg("-D").arg(parameter);
            profile.push(format!(
                r#"(allow file-write* (subpath (param "W{index}")))"#
            ));
        }
        command.arg("-p").arg(profile.join(" ")).arg(program);
        Ok(command)
    }
}
