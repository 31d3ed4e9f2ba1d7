//! A scratch workspace with its own HOME and PATH, in which a test runs goalpost.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;

use super::{CONDITION, Finished, GOALPOST, Model, Running, eventually};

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

    /// Gives the project its own cache, except for compiled plugins, which are slow to make again.
    pub fn with_own_cache() -> Self {
        let project = Self::new();
        let cache = project.path("../cache");
        let compiled = shared_folder().join("cache/goalpost/compiled-3");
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

    /// Adds the toolchain of each plugin language. Cargo is offline, and uses the crates that were
    /// fetched to build goalpost.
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

    /// Resolves `path` against the workspace, whose parent holds `home`, `bin` and any outside
    /// files.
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
        // The cache is shared, so that each plugin is compiled once and not once for each test.
        command
            .env("XDG_CACHE_HOME", shared_folder().join("cache"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            // A scripted evaluator counts its requests, so only a test of the reviewer has one.
            .env("GOALPOST_REVIEWER", "none");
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

    /// Starts `run --json --trust` with a shell script as its worker.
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

    /// Returns the first result of `check --json --trust`.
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

    /// Returns every file under `folder`, with its bytes.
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
