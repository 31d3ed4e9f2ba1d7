//! Chooses the permission mode of an ACP agent that `--auto` stands for.

use super::protocol::{self, SessionInfo};
use crate::agents::rpc::Call;

/// The modes that accept edits and still ask about everything else. A mode named just `auto` is not
/// listed, because in some agents it approves everything.
const ACCEPT_EDITS_MODES: [&str; 2] = ["autoedit", "acceptedits"];
/// A session is in one of these modes only by the user's own choice, which `--auto` must not
/// narrow.
const BYPASS_MODES: [&str; 3] = ["yolo", "bypasspermissions", "fullaccess"];

/// Compares without regard to case, hyphens and underscores.
fn is_one_of(modes: &[&str], mode: &str) -> bool {
    let normalised = mode.to_lowercase().replace(['-', '_'], "");
    modes.contains(&normalised.as_str())
}

/// The request that switches to a mode which accepts edits, if `session` has one and needs it.
/// An agent offers its modes either as a config option or as a list of their own.
pub fn switch_for_auto(session: &SessionInfo, session_id: &str) -> Option<Call> {
    let option = session
        .config_options
        .iter()
        .find(|option| option.category == "mode");
    let current = match option {
        Some(option) => &option.current_value,
        None => &session.modes.current_mode_id,
    };
    if is_one_of(&BYPASS_MODES, current) {
        return None;
    }
    let accepts_edits = |mode: &str| is_one_of(&ACCEPT_EDITS_MODES, mode);
    if let Some(option) = option
        && let Some(choice) = option
            .options
            .iter()
            .find(|choice| accepts_edits(&choice.value))
    {
        return Some(protocol::set_config_option(
            session_id,
            &option.id,
            &choice.value,
        ));
    }
    let modes = &session.modes.available_modes;
    let mode = modes.iter().find(|mode| accepts_edits(&mode.id))?;
    Some(protocol::set_mode(session_id, &mode.id))
}
