//! Which of an agent's modes `--auto` stands for.

use serde_json::{Value, json};

use crate::agents::rpc::{items, text};

/// Modes that accept edits and still ask about the rest. A bare `auto` is not here: in some agents it approves all.
const UNATTENDED: [&str; 2] = ["autoedit", "acceptedits"];
/// A session is in one of these only by the user's own choice, which `--auto` must not narrow.
const WIDER: [&str; 3] = ["yolo", "bypasspermissions", "fullaccess"];

fn is_among(names: &[&str], mode: &Value) -> bool {
    names.contains(&text(mode).to_lowercase().replace(['-', '_'], "").as_str())
}

/// The request that makes the switch, if `session` offers such a mode.
pub fn unattended(session: &Value, id: &str) -> Option<(&'static str, Value)> {
    let option = items(&session["configOptions"]).find(|option| option["category"] == "mode");
    if is_among(
        &WIDER,
        option.map_or(
            &session["modes"]["currentModeId"],
            |option| &option["currentValue"],
        ),
    ) {
        return None;
    }
    let offered = |modes: &Value, key: &str| {
        items(modes)
            .map(|mode| &mode[key])
            .find(|mode| is_among(&UNATTENDED, mode))
            .cloned()
    };
    if let Some(option) = option
        && let Some(mode) = offered(&option["options"], "value")
    {
        return Some((
            "session/set_config_option",
            json!({"sessionId": id, "configId": option["id"], "value": mode}),
        ));
    }
    let mode = offered(&session["modes"]["availableModes"], "id")?;
    Some(("session/set_mode", json!({"sessionId": id, "modeId": mode})))
}
