//! A scratch project with a home of its own, and ways to look at what goalpost did there.

pub mod component;
pub mod model;
mod rpc;
pub mod servers;
mod terminal;
mod wire;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use model::{Answer, Model};

pub const GOALPOST: &str = env!("CARGO_BIN_EXE_goalpost");

/// Among the flags of a run, stands before a condition of the test's own.
pub const CONDITION: &str = "CONDITION";

/// The flags of a goal that the checks alone decide.
pub const THREE_STEPS: [&str; 4] = ["--check", "[ $(wc -l < steps) = 3 ]", "--evaluator", "none"];
pub const DONE: [&str; 4] = ["--check", "test -f done", "--evaluator", "none"];

/// [`DONE`], and then `flags`.
pub fn with(flags: &[&'static str]) -> Vec<&'static str> {
    [&DONE[..], flags].concat()
}

/// The only programs on a test's PATH, so that it can never find a real agent.
const TOOLS: &str = "awk basename cat chmod cp cut date dirname env git grep head kill ln ls mkdir mkfifo mktemp mv rm \
                     sed setsid sh sleep sort tail tee touch tr true false wc yes";

fn shared_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

fn tools() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = shared_folder().join("tools");
        fs::create_dir_all(&folder).unwrap();
        let found = TOOLS
            .split_whitespace()
            .filter_map(|name| Some((name, which::which(name).ok()?)));
        for (name, target) in found.chain([("goalpost", GOALPOST.into())]) {
            // Another test process may be making the same link.
            let _ = std::os::unix::fs::symlink(target, folder.join(name));
        }
        folder
    })
}

pub struct Project {
    scratch: tempfile::TempDir,
    variables: Vec<(String, String)>,
}

impl Project {
    pub fn new() -> Self {
        let project = Self {
            scratch: tempfile::tempdir().unwrap(),
            variables: Vec::new(),
        };
        for folder in ["work", "home", "bin"] {
            fs::create_dir(project.scratch.path().join(folder)).unwrap();
        }
        project
    }

    /// It still shares the compiled plugins, since compiling those again would only cost time.
    pub fn with_own_cache() -> Self {
        let project = Self::new();
        let (cache, compiled) = (
            project.path("../cache"),
            shared_folder().join("cache/goalpost/compiled-3"),
        );
        for folder in [&cache.join("goalpost"), &compiled] {
            fs::create_dir_all(folder).unwrap();
        }
        std::os::unix::fs::symlink(compiled, cache.join("goalpost/compiled-3")).unwrap();
        project.env("XDG_CACHE_HOME", cache.to_str().unwrap())
    }

    pub fn with_config(config: &str) -> Self {
        let project = Self::new();
        project.write("goalpost.toml", config);
        project
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Points both providers at `model`, and makes it the evaluator.
    pub fn judged_by(self, model: &Model) -> Self {
        self.env("ANTHROPIC_BASE_URL", &model.url())
            .env("OPENAI_BASE_URL", &format!("{}/v1", model.url()))
            .env("ANTHROPIC_API_KEY", "sk-ant-test-0123456789")
            .env("GOALPOST_EVALUATOR", "anthropic")
    }

    /// Puts the real agents on the PATH, and points Claude Code and Codex at `model`.
    pub fn with_real_agents(self, model: &Model) -> Self {
        let folders = std::env::var("GOALPOST_AGENTS")
            .expect("GOALPOST_AGENTS names the folders of the agents that .ci/run installs");
        let devices = fs::read_to_string("/proc/net/dev").unwrap();
        assert!(
            !devices.contains("eth") && !devices.contains(" en") && !devices.contains(" wl"),
            "real agents run only where loopback is the whole network"
        );
        for name in ["claude", "codex", "gemini", "opencode", "node", "bash"] {
            if let Ok(program) = which::which_in(name, Some(format!("{folders}:/bin")), "/") {
                std::os::unix::fs::symlink(program, self.path("../bin").join(name)).unwrap();
            }
        }
        let provider = format!(
            "base_url = '{}/v1'\nname = 'mock'\nenv_key = 'OPENAI_API_KEY'\nwire_api = 'responses'",
            model.url()
        );
        self.write(
            "../home/.codex/config.toml",
            format!(
                "model = 'mock'\nmodel_provider = 'mock'\n[model_providers.mock]\n{provider}\n"
            ),
        );
        self.env("ANTHROPIC_BASE_URL", &model.url())
            .env("ANTHROPIC_API_KEY", "sk-ant-test-0123456789")
            .env("OPENAI_API_KEY", "sk-openai-0123456789")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("SHELL", "/bin/bash")
    }

    /// Puts programs of the machine on the PATH.
    pub fn with_programs(self, names: &str) -> Self {
        for (name, program) in names
            .split_whitespace()
            .filter_map(|name| Some((name, which::which(name).ok()?)))
        {
            std::os::unix::fs::symlink(program, self.path("../bin").join(name)).unwrap();
        }
        self
    }

    /// Adds what builds a plugin in each language. Rust's crates are those that building goalpost fetched.
    pub fn with_toolchains(self) -> Self {
        let home = |variable, default| {
            std::env::var(variable)
                .unwrap_or(format!("{}/{default}", std::env::var("HOME").unwrap()))
        };
        self.with_programs(
            "as cargo cargo-clippy cc componentize-py jco ld node rustc rustdoc rustup tar",
        )
        .env("CARGO_HOME", &home("CARGO_HOME", ".cargo"))
        .env("RUSTUP_HOME", &home("RUSTUP_HOME", ".rustup"))
        .env("CARGO_NET_OFFLINE", "true")
        .env(
            "CARGO_TARGET_DIR",
            shared_folder().join("plugins").to_str().unwrap(),
        )
    }

    /// `path` starts at the workspace. Its parent holds `home`, `bin` and whatever a test puts outside.
    pub fn path(&self, path: &str) -> PathBuf {
        self.scratch.path().join("work").join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn write_program(&self, path: &str, content: &str) {
        self.write(path, content);
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = std::env::join_paths([&self.scratch.path().join("bin"), tools()]).unwrap();
        command
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.scratch.path().join("home"));
        // Shared, so that each plugin is compiled once and not once a test.
        command
            .env("XDG_CACHE_HOME", shared_folder().join("cache"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.env(
            "GOALPOST_MACHINE_CONFIG",
            self.scratch.path().join("machine.toml"),
        );
        command
            .envs(self.variables.iter().cloned())
            .current_dir(self.path(""));
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut shell = self.command("/bin/sh");
        for who in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{who}_NAME"), "test")
                .env(format!("GIT_{who}_EMAIL"), "test@example.com");
        }
        Finished::from(shell.args(["-ec", script]).output().unwrap())
            .exits(0)
            .stdout
    }

    pub fn commit(&self) {
        self.sh("git init -q -b main; git config user.name test; git config user.email test@example.com; git add -A; git commit -qm x");
    }

    pub fn goalpost(&self, arguments: &[&str]) -> Finished {
        self.command(GOALPOST)
            .args(arguments)
            .output()
            .unwrap()
            .into()
    }

    /// `run --json --trust` with a shell script for its worker.
    pub fn start(&self, script: &str, flags: &[&str]) -> Running {
        self.start_with(&format!("cmd:{script}"), flags)
    }

    pub fn run_with(&self, worker: &str, flags: &[&str]) -> Finished {
        self.start_with(worker, flags).finish()
    }

    pub fn start_with(&self, worker: &str, flags: &[&str]) -> Running {
        let mut run = self.command(GOALPOST);
        run.args(["run", "--json", "--trust", "--worker", worker]);
        if !flags.contains(&"--goal") && !flags.contains(&CONDITION) {
            run.arg("the work is done");
        }
        run.args(flags.iter().filter(|flag| **flag != CONDITION));
        Running(Some(run.spawn().unwrap()))
    }

    pub fn run(&self, worker: &str, flags: &[&str]) -> Finished {
        self.start(worker, flags).finish()
    }

    pub fn status(&self) -> Value {
        self.goalpost(&["status", "--json"]).exits(0).json()
    }

    /// The first result of `check --json --trust`.
    #[track_caller]
    pub fn check(&self, flags: &[&str]) -> Value {
        self.goalpost(&[&["check", "--json", "--trust"], flags].concat())
            .json()["checks"][0]
            .clone()
    }

    #[track_caller]
    pub fn wait_for(&self, path: &str) {
        eventually(path, || self.path(path).exists());
    }

    /// Every file under `folder`, with its bytes.
    pub fn files_under(&self, folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
        let walk = ignore::WalkBuilder::new(self.path(folder))
            .standard_filters(false)
            .sort_by_file_path(Ord::cmp)
            .build();
        walk.flatten()
            .filter_map(|entry| Some((entry.path().to_owned(), fs::read(entry.path()).ok()?)))
            .collect()
    }

    pub fn journal(&self) -> PathBuf {
        self.files_under("../home")
            .into_iter()
            .map(|(path, _)| path)
            .rfind(|path| path.ends_with("journal.jsonl"))
            .unwrap()
    }

    /// Whether the process whose ID is in the file at `path` still runs.
    pub fn is_alive(&self, path: &str) -> bool {
        let id: i32 = self.read(path).trim().parse().unwrap();
        let is_zombie =
            fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| stat.contains(") Z "));
        rustix::process::test_kill_process(rustix::process::Pid::from_raw(id).unwrap()).is_ok()
            && !is_zombie
    }
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_mins(2),
            "waited in vain for {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Killed when dropped, so that a failing test leaves nothing behind.
pub struct Running(pub Option<Child>);

impl Running {
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(
            rustix::process::Pid::from_child(self.0.as_ref().unwrap()),
            signal,
        )
        .unwrap();
    }

    pub fn finish(mut self) -> Finished {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}{}", self.stdout, self.stderr))
    }

    pub fn all_events(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.all_events()
            .into_iter()
            .filter(|event| event["type"] == kind)
            .collect()
    }

    /// The outcome, its exit code, and the number of turns.
    #[track_caller]
    pub fn ends(self, outcome: &str, turns: u32) -> Self {
        let codes = [
            "met",
            "impossible",
            "",
            "limit",
            "stalled",
            "blocked",
            "error",
            "cleared",
        ];
        let this = self.exits(
            codes
                .iter()
                .position(|name| *name == outcome)
                .map_or(130, |code| code.try_into().unwrap()),
        );
        let last = this.all_events().pop().unwrap();
        assert_eq!(
            (&last["outcome"], &last["turns"]),
            (&outcome.into(), &turns.into()),
            "\n{}",
            this.stdout
        );
        this
    }
}

#[track_caller]
pub fn assert_has(text: impl std::fmt::Display, part: &str) {
    assert!(text.to_string().contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: impl std::fmt::Display, part: &str) {
    assert!(!text.to_string().contains(part), "{part:?} is in:\n{text}");
}

/// For a generated page of the checkout.
#[track_caller]
pub fn ensure_current(page: &str, current: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert_eq!(
            fs::read_to_string(path).unwrap(),
            current,
            "run the tests with UPDATE_DOCS=1"
        );
    }
}
