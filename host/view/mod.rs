//! The output that more than one front door needs: printing, shared wording, and the log.

pub mod github;
pub mod log;
pub mod relay;
pub mod status;
pub mod terminal;
pub mod tool_call;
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
    /// The same, with advice that names the goal `id`.
    pub fn about(&self, id: Option<&str>) -> Self {
        let mut output = self.clone();
        if let Invocation::Shell { goal, .. } = &mut output.invocation {
            *goal = id.map(str::to_owned);
        }
        output
    }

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
        /// The goal's ID, if the next command would not find it without.
        goal: Option<String>,
    },
    /// `/goalpost`, inside an agent.
    Slash,
    /// The page, which has buttons for some commands. `goal` is the ID that the others need.
    Page { goal: String },
}

impl Invocation {
    /// The command that sets a goal.
    fn set_goal(&self) -> String {
        match self {
            Self::Shell { .. } => self.in_shell("run CONDITION"),
            Self::Slash => "`/goalpost CONDITION`".to_owned(),
            Self::Page { .. } => "The form on this page".to_owned(),
        }
    }

    fn resume(&self) -> String {
        match self {
            Self::Shell { .. } => self.on_goal("resume"),
            Self::Slash => "`/goalpost resume`".to_owned(),
            Self::Page { .. } => "Resume".to_owned(),
        }
    }

    fn approve(&self) -> String {
        match self {
            Self::Shell { .. } => self.on_goal("approve"),
            Self::Slash => "`/goalpost approve`".to_owned(),
            Self::Page { .. } => "Approve".to_owned(),
        }
    }

    fn on_goal(&self, command: &str) -> String {
        match self {
            Self::Shell { goal: Some(id), .. } | Self::Page { goal: id } => {
                self.in_shell(&format!("{command} {id}"))
            }
            _ => self.in_shell(command),
        }
    }

    fn in_shell(&self, arguments: &str) -> String {
        if let Self::Shell {
            folder: Some(folder),
            ..
        } = self
            && let Ok(folder) = shlex::try_quote(&printable(&folder.to_string_lossy()))
        {
            return format!("`goalpost -C {folder} {arguments}`");
        }
        format!("`goalpost {arguments}`")
    }
}
