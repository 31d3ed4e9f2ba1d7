//! What the agents' hooks have in common: the JSON of a call, the settings file and the transcript.

mod agent;
mod install;
mod protocol;
mod settings;
mod transcript;

pub use agent::{HookAgent, calling_agent_without_session, calling_sessions};
pub use install::{install, is_installed, missing_program, obstacles, uninstall};
pub use protocol::{HookEvent, HookInput, HookReply};
pub use transcript::{TranscriptSlice, is_from_user, transcript_length};
