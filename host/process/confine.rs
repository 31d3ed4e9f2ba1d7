//! Confines a command's writes to the workspace and temporary folders, with Landlock on Linux and
//! Seatbelt on macOS. The command can still read files and use the network.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::process::Command;

use super::{Launcher, ToolCaches};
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
    caches: Arc<ToolCaches>,
}

pub fn ensure_confinable() -> Result<()> {
    system::probe().map_err(|error| {
        hinted(
            format!("--auto needs the system to confine writes, and it cannot: {error:#}"),
            format!("{}; or leave out --auto", system::NEEDS),
        )
    })
}

fn writable_with(folder: &Path, others: &[PathBuf]) -> Vec<PathBuf> {
    [folder.to_owned(), std::env::temp_dir()]
        .into_iter()
        .chain(ALWAYS_WRITABLE.map(PathBuf::from))
        .chain(others.iter().cloned())
        .filter_map(|path| path.canonicalize().ok())
        .collect()
}

impl Confinement {
    pub(super) fn new(workspace: &Path, others: &[PathBuf]) -> Result<Self> {
        Ok(Self {
            writable: writable_with(workspace, others),
            caches: Arc::new(ToolCaches::new(others)?),
        })
    }

    /// Returns a confinement to another folder, which shares this one's caches.
    pub(super) fn moved_to(&self, folder: &Path, others: &[PathBuf]) -> Self {
        Self {
            writable: writable_with(folder, others),
            caches: Arc::clone(&self.caches),
        }
    }

    pub(super) fn command(&self, launcher: &Launcher, program: &Path) -> Result<Command> {
        let mut command = system::command(launcher, program, &self.writable)?;
        command.envs(self.caches.variables());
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
        // Version 3 of Landlock's ABI is the first that also stops a file from being truncated.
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
        let mut command = launcher.command(program);
        let mut ruleset = Some(ruleset(writable)?);
        #[expect(
            unsafe_code,
            reason = "between fork and exec this makes two system calls, and allocates nothing"
        )]
        unsafe {
            command.pre_exec(move || {
                let restricted = ruleset.take().map(RulesetCreated::restrict_self);
                match restricted {
                    Some(Ok(_)) => Ok(()),
                    _ => Err(std::io::ErrorKind::PermissionDenied.into()),
                }
            });
        }
        Ok(command)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::process::Stdio;

    use super::{Command, Launcher, Path, PathBuf, Result};
    use crate::process::log::CommandLog;

    pub const NEEDS: &str = "it takes macOS's sandbox-exec, outside any other sandbox";
    const SEATBELT: &str = "/usr/bin/sandbox-exec";
    const PROFILE: &str = concat!(
        "(version 1) (allow default) (deny file-write*) ",
        r#"(allow file-write* (regex #"^/dev/(fd/|ttys)"))"#
    );

    pub fn probe() -> Result<()> {
        let mut command = std::process::Command::new(SEATBELT);
        command
            .args(["-p", PROFILE, "/usr/bin/true"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let child = command.spawn()?;
        let mut log = CommandLog::started(&command, child.id());
        let output = child.wait_with_output()?;
        log.ended(output.status);
        anyhow::ensure!(
            output.status.success(),
            "{}",
            crate::text::encoding::decode(&output.stderr).trim()
        );
        Ok(())
    }

    #[expect(clippy::unnecessary_wraps, reason = "it can fail on Linux")]
    pub fn command(launcher: &Launcher, program: &Path, writable: &[PathBuf]) -> Result<Command> {
        let mut command = launcher.command(SEATBELT);
        let mut profile = vec![PROFILE.to_owned()];
        // Paths are passed as parameters, so that no folder's name is parsed as profile syntax.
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
