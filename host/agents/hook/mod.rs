//! What the agents' hooks have in common: the JSON of a call, the settings file and the transcript.
//! Each agent's folder describes its differences in a [`HookDialect`].

mod dialect;
mod install;
mod obstacles;
mod protocol;
mod settings;
mod transcript;

pub use super::HookAgent;
pub(super) use dialect::{
    ConfigFolders, HookDialect, OffSwitch, SettingsSyntax, ShellVariable, SlashCommand, TimeoutUnit,
};
pub use dialect::{calling_agent_without_session, calling_sessions};
pub use install::{install, is_installed, missing_program, uninstall};
pub use obstacles::obstacles;
pub use protocol::{HookEvent, HookInput, HookReply};
pub(super) use transcript::TranscriptReader;
pub use transcript::{TranscriptSlice, is_from_user, transcript_length};
