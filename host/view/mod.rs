//! The output that more than one front door needs: printing, shared wording, and the log.

pub mod github;
pub mod log;
pub mod relay;
pub mod status;
pub mod terminal;
pub mod wording;

use std::path::PathBuf;

use serde::Serialize;

use crate::text::terminal::printable;

/// How the user wants a command's result shown.
#[derive(Clone)]
pub struct Output {
    pub json: bool,
    /// What plugins print is shown too.
    pub verbose: bool,
    pub invocation: Invocation,
}

impl Output {
    /// Prints `json` under `--json`, and otherwise `text`.
    pub fn show(&self, json: &impl Serialize, text: impl FnOnce() -> String) {
        if self.json {
            terminal::print_json(json);
        } else {
            terminal::print(&text());
        }
    }
}

/// Where the user typed the command, so that advice names the next one as they would type it.
#[derive(Clone)]
pub enum Invocation {
    Shell {
        /// The value of `-C`, which the next command needs too.
        folder: Option<PathBuf>,
    },
    /// `/goalpost`, inside an agent.
    Slash,
}

impl Invocation {
    /// The command that sets a goal.
    fn set_goal(&self) -> String {
        match self {
            Self::Shell { .. } => self.in_shell("run CONDITION"),
            Self::Slash => "`/goalpost CONDITION`".to_owned(),
        }
    }

    fn resume(&self) -> String {
        match self {
            Self::Shell { .. } => self.in_shell("resume"),
            Self::Slash => "`/goalpost resume`".to_owned(),
        }
    }

    fn approve(&self) -> String {
        match self {
            Self::Shell { .. } => self.in_shell("approve"),
            Self::Slash => "`/goalpost approve`".to_owned(),
        }
    }

    fn in_shell(&self, arguments: &str) -> String {
        if let Self::Shell {
            folder: Some(folder),
        } = self
            && let Ok(folder) = shlex::try_quote(&printable(&folder.to_string_lossy()))
        {
            return format!("`goalpost -C {folder} {arguments}`");
        }
        format!("`goalpost {arguments}`")
    }
}
