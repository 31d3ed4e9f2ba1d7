//! `plugin build`: each language's stock toolchain, and then a load in the real sandbox.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Language;
use super::kit::SDK_FOLDER;
use super::project::PluginProject;
use crate::cli::terminal::{print, print_json};
use crate::hint::hinted;
use crate::notice;
use crate::plan::Host;
use crate::process::{Timeout, Tool, remove_git_variables};
use crate::sandbox::COMPILE_TIMEOUT;
use crate::store;
use crate::text::encoding::decode;
use crate::text::terminal::short;

const RUST_TARGET: &str = "wasm32-wasip2";
/// With it the SDK decides whether the check scans, and the project need not say.
const WORLD: &str = "scanning-plugin";
const BUILD_TIMEOUT: Timeout = Timeout {
    default: Duration::from_mins(30),
    advice: "look for a build step that hangs",
    ..COMPILE_TIMEOUT
};

pub fn build(host: &Host, folder: &Path, json: bool) -> Result<()> {
    let project = PluginProject::find(folder)?;
    let path = project.component();
    project.build(When::Always)?;
    // Loading it now finds a broken one at once, and spares its first check the compiling.
    let loaded = host.open_plugin(&path.to_string_lossy())?;
    let manifest = loaded.manifest()?;
    let size = loaded.code.bytes().len() as u64;
    if json {
        print_json(
            &json!({"path": path.to_string_lossy(), "sha256": loaded.code.digest, "size": size}),
        );
    } else {
        let file = path.file_name().unwrap_or_default().display();
        print(&short(
            &format!(
                "Built {file} (version {}, {}).",
                manifest.version,
                notice::size(size)
            ),
            500,
        ));
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Always,
    IfChanged,
}

impl PluginProject {
    pub(super) fn build(&self, when: When) -> Result<()> {
        self.language.install_sdk(&self.folder)?;
        // Taken before the build, so that an edit made during it is noticed next time.
        let (fingerprint, stamp) = (
            self.fingerprint()?,
            self.folder.join(SDK_FOLDER).join("built-from"),
        );
        let built_from = std::fs::read_to_string(&stamp).ok();
        let is_current = built_from.as_ref() == Some(&fingerprint) && self.component().is_file();
        let scratch = self.folder.join(SDK_FOLDER).join("built.wasm");
        let built = match self.language {
            // Only Cargo knows of sources outside the folder, and it is quick when there is nothing to do.
            Language::Rust => self.build_with_cargo(when, built_from.is_some() && !is_current)?,
            _ if is_current && when == When::IfChanged => return Ok(()),
            Language::Python => self
                .build_with_componentize_py(&scratch)
                .map(|()| scratch)?,
            Language::Js => self.build_with_jco(&scratch).map(|()| scratch)?,
        };
        // One that is the same but for a signature at its end keeps that.
        let (new, old) = (
            fs_err::read(built)?,
            std::fs::read(self.component()).unwrap_or_default(),
        );
        if !old.starts_with(&new) {
            store::write_through(&self.component(), &new)?;
        }
        Ok(fs_err::write(stamp, fingerprint)?)
    }

    fn build_with_cargo(&self, when: When, has_changed: bool) -> Result<PathBuf> {
        let cargo = || self.tool("cargo", None, "install Rust from https://rustup.rs");
        let mut rustc = self.tool("rustc", None, "install Rust from https://rustup.rs")?;
        let library = run(rustc.args(["--print", "target-libdir", "--target", RUST_TARGET]))?;
        if !Path::new(library.trim()).is_dir() {
            let hint = if which::which("rustup").is_ok() {
                format!("run `rustup target add {RUST_TARGET}`")
            } else {
                format!(
                    "install Rust from https://rustup.rs, and run `rustup target add {RUST_TARGET}`"
                )
            };
            return Err(hinted(
                format!("Rust's {RUST_TARGET} target is not installed"),
                hint,
            ));
        }
        if has_changed {
            // Cargo goes by times, and misses a file that was put back from a backup. If this fails, the build says why.
            let clean = [
                "clean",
                "--release",
                "--target",
                RUST_TARGET,
                "--package",
                &self.name,
            ];
            finish(cargo()?.args(clean), Stderr::Captured)?;
        }
        let mut cargo = cargo()?;
        cargo.args(["build", "--lib", "--release", "--target", RUST_TARGET]);
        cargo.args(
            (when == When::IfChanged && !has_changed && self.component().is_file())
                .then_some("--quiet"),
        );
        // Only Cargo knows where its target folder is.
        let messages = run(cargo.arg("--message-format=json-render-diagnostics"))?;
        let mut files = messages
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .flat_map(|message| {
                serde_json::from_value::<Vec<PathBuf>>(message["filenames"].clone())
                    .unwrap_or_default()
            });
        files
            .rfind(|file| file.extension().is_some_and(|end| end == "wasm"))
            .context("cargo wrote no .wasm")
    }

    fn build_with_componentize_py(&self, built: &Path) -> Result<()> {
        let install =
            &self.run_here("python3 -m venv .venv && .venv/bin/pip install componentize-py");
        let mut tool = self.tool("componentize-py", Some(".venv/bin"), install)?;
        tool.args([
            "-q",
            "-d",
            ".goalpost/wit",
            "-w",
            WORLD,
            "componentize",
            "-p",
            SDK_FOLDER,
            "-p",
            ".",
        ]);
        tool.arg("-o")
            .arg(built)
            .arg("goalpost_entry")
            .env("RUST_BACKTRACE", "0")
            .env("PYTHONDONTWRITEBYTECODE", "1");
        // The variable is how it finds the packages that the check imports.
        tool.envs(
            self.folder
                .join(".venv")
                .is_dir()
                .then_some(("VIRTUAL_ENV", ".venv")),
        );
        // The SDK's account of a mistake comes wrapped in a traceback of the tool's own.
        run_quietly(&mut tool, |said| {
            said.split_once("AssertionError: ")?
                .1
                .split("\nCaused by:")
                .next()
        })
    }

    fn build_with_jco(&self, built: &Path) -> Result<()> {
        let mut tool = self.tool(
            "jco",
            Some("node_modules/.bin"),
            &self.run_here("npm install"),
        )?;
        tool.args([
            "componentize",
            ".goalpost/entry.js",
            "--bundle",
            "--bundle-config",
            ".goalpost/bundle.config.js",
        ]);
        tool.args([
            "--wit",
            ".goalpost/wit",
            "--world-name",
            WORLD,
            "--disable",
            "http",
            "fetch-event",
            "--out",
        ]);
        // Its own stack follows the cause.
        run_quietly(tool.arg(built), |said| said.split("\n    at ").next())
    }

    fn run_here(&self, command: &str) -> String {
        let folder = self.folder.to_string_lossy();
        match shlex::try_quote(&folder)
            .ok()
            .filter(|_| std::env::current_dir().ok().as_ref() != Some(&self.folder))
        {
            Some(folder) => format!("run `(cd {folder} && {command})`"),
            None => format!("run `{command}`"),
        }
    }

    /// The project's own copy, in its folder `local`, comes before the PATH.
    fn tool(&self, name: &str, local: Option<&str>, install: &str) -> Result<Command> {
        let own = local.and_then(|local| which::which(self.folder.join(local).join(name)).ok());
        let program = own.or_else(|| which::which(name).ok());
        let mut command = Command::new(
            program.ok_or_else(|| hinted(format!("{name} is not installed"), install))?,
        );
        command.current_dir(&self.folder);
        remove_git_variables(&mut command);
        Ok(command)
    }
}

/// Gives stdout. The tool's own progress and messages go straight to the user.
fn run(command: &mut Command) -> Result<String> {
    let (name, output) = finish(command, Stderr::Shown)?;
    if !output.status.success() {
        return Err(hinted(format!("{name} failed"), "its own message is above"));
    }
    Ok(decode(&output.stdout).into_owned())
}

/// For a tool that shows no progress. `cause` picks the part of a failure's stderr that is worth reading.
fn run_quietly(command: &mut Command, cause: fn(&str) -> Option<&str>) -> Result<()> {
    let _task = notice::begin("Building the component", true);
    let (name, output) = finish(command, Stderr::Captured)?;
    let said = decode(&output.stderr);
    ensure!(
        output.status.success(),
        "{name} failed:\n{}",
        cause(&said).unwrap_or(&said).trim()
    );
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Stderr {
    Shown,
    Captured,
}

fn finish(command: &mut Command, stderr: Stderr) -> Result<(String, Output)> {
    let name = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let deadline = BUILD_TIMEOUT
        .for_work(format!("{name} to build the plugin"))?
        .unannounced();
    let output = Tool {
        shows_stderr: stderr == Stderr::Shown,
        ..Tool::new(deadline)
    }
    .run(command, || Ok(()))?;
    Ok((name, output))
}
