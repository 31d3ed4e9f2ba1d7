//! Which workspace a command is about, and where its state is.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};

use crate::config::{Environment, UserConfig};
use crate::goal::GoalState;
use crate::hint::{hint_of, hinted};
use crate::plan::TrustStore;
use crate::secrets::Secrets;
use crate::store::{State, Worktree};
use crate::workspace::{CONFIG_FILE, find_root, worktree};

/// It is cheap to find and to clone, and is all that looking at a goal needs.
#[derive(Clone)]
pub struct Location {
    pub root: PathBuf,
    pub state: State,
    pub environment: Environment,
    /// This is present if the workspace is a copy that was made for a goal.
    pub worktree: Option<Worktree>,
    /// The file that this process writes its log to, if it has opened one.
    pub log_file: Option<PathBuf>,
    /// These are looked for on first use.
    secrets: Arc<OnceLock<Arc<Secrets>>>,
}

impl Location {
    /// The workspace that `folder` is in.
    pub fn find(folder: &Path, environment: Environment) -> Result<Self> {
        let worktrees = State::new(environment.state_folder.clone(), folder).worktrees();
        if let Some(worktree) = worktrees.around(&fs_err::canonicalize(folder)?) {
            return Ok(Self::at(worktree.root, environment));
        }
        let has_goal = |folder: &Path| {
            state_after_any_move(folder, &environment)
                .unmet_goal()
                .is_some_and(|(_, goal)| marks_its_root(&goal))
        };
        let root = find_root(folder, has_goal)?;
        state_after_any_move(&root, &environment);
        Ok(Self::at(root, environment))
    }

    pub(super) fn at(root: PathBuf, environment: Environment) -> Self {
        let state = State::new(environment.state_folder.clone(), &root);
        Self {
            worktree: state.worktrees().around(&root),
            state,
            root,
            environment,
            log_file: None,
            secrets: Arc::default(),
        }
    }

    /// Another workspace, for the same invocation.
    pub(super) fn moved_to(&self, root: PathBuf) -> Self {
        Self {
            log_file: self.log_file.clone(),
            ..Self::at(root, self.environment.clone())
        }
    }

    /// The user's own workspace, which for a worktree is the one that it was copied from.
    pub fn checkout(&self) -> &Path {
        self.worktree
            .as_ref()
            .map_or(&self.root, |worktree| &worktree.checkout)
    }

    /// A goal that was found by its ID may belong to a folder that is no longer there.
    pub(super) fn ensure_exists(&self) -> Result<()> {
        if self.root.is_dir() {
            return Ok(());
        }
        Err(hinted(
            format!(
                "the goal's folder, {}, has been moved or deleted",
                self.root.display()
            ),
            "run `goalpost status` once in its new place; if that is on another disk, move it back",
        ))
    }

    pub fn has_config(&self) -> bool {
        self.root.join(CONFIG_FILE).exists()
    }

    /// The same workspace, with the goal of one conversation under `hook --checks-only`.
    pub(super) fn of_conversation(&self, session: &str) -> Self {
        Self {
            state: self.state.of_conversation(session),
            secrets: Arc::default(),
            ..self.clone()
        }
    }

    /// A conversation or a worktree has no trust and no page of its own, and uses the checkout's.
    pub(super) fn checkout_state(&self) -> State {
        State::new(self.environment.state_folder.clone(), self.checkout())
    }

    pub(super) fn trust(&self) -> TrustStore {
        TrustStore::new(self.checkout_state().trust_file())
    }

    pub(super) fn secrets(&self) -> Arc<Secrets> {
        Arc::clone(self.secrets.get_or_init(|| {
            // An unreadable config is passed over here, since the error about it must be masked.
            let user = UserConfig::read(&self.environment);
            let keys = user.map(|user| model_keys(&user, &self.environment));
            let secrets = Secrets::new(
                &self.root,
                &self.environment.variables,
                &keys.unwrap_or_default(),
            );
            Arc::new(secrets.with_history(self.state.secrets_file()))
        }))
    }

    /// For text that is about to be shown.
    pub fn mask(&self, text: &str) -> String {
        let secrets = self.secrets();
        secrets.refresh();
        secrets.mask(text).into_owned()
    }

    /// An error can quote a command, a config or a server's answer, so it is masked too.
    pub fn mask_error(&self, error: &anyhow::Error) -> anyhow::Error {
        let message = self.mask(&format!("{error:#}"));
        match hint_of(error) {
            Some(hint) => hinted(message, self.mask(hint)),
            None => anyhow!(message),
        }
    }
}

/// The state of `root`, which it first takes over from its old path if it has moved.
fn state_after_any_move(root: &Path, environment: &Environment) -> State {
    let state = State::new(environment.state_folder.clone(), root);
    let worktrees = state.worktrees();
    for mut record in state
        .follow_move(root)
        .iter()
        .flat_map(|old| worktrees.of(old))
    {
        root.clone_into(&mut record.checkout);
        if worktrees.save(&record).is_ok() {
            worktree::repair(&record);
        }
    }
    state
}

/// Whether an unmet goal makes its folder a workspace's root even without a config there. A worker
/// that deletes or stashes the config must not put its goal out of reach.
fn marks_its_root(goal: &GoalState) -> bool {
    let mut changed = goal.display.changed.files.iter();
    goal.progress.is_open() || changed.any(|file| file.path == CONFIG_FILE)
}

/// The variables that hold keys to models.
pub(super) fn model_keys(user: &UserConfig, environment: &Environment) -> Vec<String> {
    let mut keys = user.provider_keys(environment);
    keys.extend(
        crate::agents::key_variables()
            .into_iter()
            .map(str::to_owned),
    );
    keys
}
