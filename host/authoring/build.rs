//! `plugin build`: runs the language's stock toolchain, and loads the result in the sandbox.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Language;
use super::kit::SDK_FOLDER;
use super::project::PluginProject;

use crate::hint::hinted;
use crate::notice;
use crate::plan::Resolver;
use crate::process::{Timeout, Tool, remove_git_variables};
use crate::sandbox::COMPILE_TIMEOUT;
use crate::store;
use crate::text::encoding::decode;

const RUST_TARGET: &str = "wasm32-wasip2";
/// Every project is built for this WIT world, and its SDK says at run time whether the check scans.
const WORLD: &str = "scanning-plugin";
const BUILD_TIMEOUT: Timeout = Timeout {
    default: Duration::from_mins(30),
    advice: "look for a build step that hangs",
    ..COMPILE_TIMEOUT
};

pub struct Built {
    pub path: PathBuf,
    pub version: String,
    pub sha256: String,
    pub size: u64,
}

pub fn build(resolver: &Resolver, folder: &Path) -> Result<Built> {
    let project = PluginProject::find(folder)?;
    project.build(Rebuild::Always)?;
    let path = project.component();
    // Loading it now finds a broken one at once, and saves its first check the time to compile it.
    let loaded = resolver.open_plugin(&path.to_string_lossy())?;
    Ok(Built {
        path,
        version: loaded.manifest()?.version,
        sha256: loaded.code.digest.clone(),
        size: loaded.code.bytes().len() as u64,
    })
}

/// One line of Cargo's `--message-format=json`.
#[derive(Deserialize)]
struct CargoArtifact {
    filenames: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rebuild {
    Always,
    IfChanged,
}

impl PluginProject {
    pub(super) fn build(&self, rebuild: Rebuild) -> Result<()> {
        self.language.install_sdk(&self.folder)?;
        // The fingerprint is taken first, so that an edit during the build is noticed next time.
        let fingerprint = self.fingerprint()?;
        let stamp = self.folder.join(SDK_FOLDER).join("built-from");
        let built_from = std::fs::read_to_string(&stamp).ok();
        let is_current = built_from.as_ref() == Some(&fingerprint) && self.component().is_file();
        let scratch = self.folder.join(SDK_FOLDER).join("built.wasm");
        let built = match self.language {
            // Cargo always runs. Only it knows of sources outside the folder, and it is quick.
            Language::Rust => {
                self.build_with_cargo(rebuild, built_from.is_some() && !is_current)?
            }
            _ if is_current && rebuild == Rebuild::IfChanged => return Ok(()),
            Language::Python => self
                .build_with_componentize_py(&scratch)
                .map(|()| scratch)?,
            Language::Js => self.build_with_jco(&scratch).map(|()| scratch)?,
        };

        // A signature is appended to a component, so an unchanged one keeps its signature.
        let new = fs_err::read(built)?;
        let old = std::fs::read(self.component()).unwrap_or_default();
        if !old.starts_with(&new) {
            store::replace_user_file(&self.component(), &new)?;
        }
        Ok(fs_err::write(stamp, fingerprint)?)
    }

    fn rust_tool(&self, name: &str) -> Result<Command> {
        self.tool(name, None, "install Rust from https://rustup.rs")
    }

    fn ensure_rust_target(&self) -> Result<()> {
        let mut rustc = self.rust_tool("rustc")?;
        let library = run(rustc.args(["--print", "target-libdir", "--target", RUST_TARGET]))?;
        if Path::new(library.trim()).is_dir() {
            return Ok(());
        }
        let add_target = format!("run `rustup target add {RUST_TARGET}`");
        let hint = if which::which("rustup").is_ok() {
            add_target
        } else {
            format!("install Rust from https://rustup.rs, and {add_target}")
        };
        Err(hinted(
            format!("Rust's {RUST_TARGET} target is not installed"),
            hint,
        ))
    }

    fn build_with_cargo(&self, rebuild: Rebuild, has_changed: bool) -> Result<PathBuf> {
        self.ensure_rust_target()?;
        let profile = ["--release", "--target", RUST_TARGET];
        if has_changed {
            // Cargo goes by modification times, and would miss a file restored from a backup. If
            // the cleaning fails, the build says why.
            let mut clean = self.rust_tool("cargo")?;
            clean
                .arg("clean")
                .args(profile)
                .args(["--package", &self.name]);
            finish(&mut clean, Stderr::Captured)?;
        }
        let mut cargo = self.rust_tool("cargo")?;
        cargo.args(["build", "--lib"]).args(profile);
        if rebuild == Rebuild::IfChanged && !has_changed && self.component().is_file() {
            cargo.arg("--quiet");
        }

        // Only Cargo knows where its target folder is, so the file's path comes from its messages.
        let messages = run(cargo.arg("--message-format=json-render-diagnostics"))?;
        messages
            .lines()
            .filter_map(|line| serde_json::from_str::<CargoArtifact>(line).ok())
            .flat_map(|artifact| artifact.filenames)
            .rfind(|file| {
                file.extension()
                    .is_some_and(|extension| extension == "wasm")
            })
            .context("cargo wrote no .wasm")
    }

    fn build_with_componentize_py(&self, built: &Path) -> Result<()> {
        let install =
            &self.advice_to_run("python3 -m venv .venv && .venv/bin/pip install componentize-py");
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
        // componentize-py finds the packages that the check imports through this variable.
        tool.envs(
            self.folder
                .join(".venv")
                .is_dir()
                .then_some(("VIRTUAL_ENV", ".venv")),
        );
        // The SDK's message about a mistake is wrapped in the tool's own traceback.
        run_quietly(&mut tool, |stderr_text| {
            stderr_text
                .split_once("AssertionError: ")?
                .1
                .split("\nCaused by:")
                .next()
        })
    }

    fn build_with_jco(&self, built: &Path) -> Result<()> {
        let mut tool = self.tool(
            "jco",
            Some("node_modules/.bin"),
            &self.advice_to_run("npm install"),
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
        // jco prints the cause, and then its own stack trace.
        run_quietly(tool.arg(built), |stderr_text| {
            stderr_text.split("\n    at ").next()
        })
    }

    fn advice_to_run(&self, command: &str) -> String {
        let folder = self.folder.to_string_lossy();
        match shlex::try_quote(&folder)
            .ok()
            .filter(|_| std::env::current_dir().ok().as_ref() != Some(&self.folder))
        {
            Some(folder) => format!("run `(cd {folder} && {command})`"),
            None => format!("run `{command}`"),
        }
    }

    /// The project's own copy, in its folder `local`, is preferred to one on the PATH.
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

/// Returns stdout. The tool's own progress and messages go straight to the user.
fn run(command: &mut Command) -> Result<String> {
    let (name, output) = finish(command, Stderr::Shown)?;
    if !output.status.success() {
        return Err(hinted(format!("{name} failed"), "its own message is above"));
    }
    Ok(decode(&output.stdout).into_owned())
}

/// For a tool that shows no progress. `cause` picks the part of a failure's stderr that is worth
/// reading.
fn run_quietly(command: &mut Command, cause: fn(&str) -> Option<&str>) -> Result<()> {
    let _task = notice::begin("Building the component", true);
    let (name, output) = finish(command, Stderr::Captured)?;
    let stderr_text = decode(&output.stderr);
    ensure!(
        output.status.success(),
        "{name} failed:\n{}",
        cause(&stderr_text).unwrap_or(&stderr_text).trim()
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
