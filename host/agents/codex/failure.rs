//! Why a turn of Codex failed.

use anyhow::anyhow;
use serde_json::Value;

use crate::agents::Failure;
use crate::agents::rpc::text;
use crate::hint::hinted;
use crate::model::Cause;

/// `error` is a `TurnError` of the protocol.
pub fn of_error(error: &Value) -> Failure {
    // While it retries, its message only counts the tries.
    let said = error["additionalDetails"]
        .as_str()
        .map_or_else(|| text(&error["message"]), str::to_owned);
    let cause = match error["codexErrorInfo"].as_str().unwrap_or_default() {
        "unauthorized" => Cause::Login,
        "modelNotFound" => Cause::UnknownModel,
        "contextWindowExceeded" => Cause::ContextFull,
        class if class == "usageLimitExceeded" || class.ends_with("SpendLimitExceeded") => {
            Cause::Credit
        }
        _ => Cause::of_words(&said),
    };
    explained(cause, &said)
}

pub fn of_words(said: &str) -> Failure {
    explained(Cause::of_words(said), said)
}

fn explained(cause: Cause, said: &str) -> Failure {
    let error = match cause {
        Cause::Login => hinted(
            format!("Codex's login was refused ({said})"),
            "run `codex login`, then `goalpost resume`",
        ),
        Cause::Credit => hinted(
            format!("Codex has no credit left ({said})"),
            "add credit, then `goalpost resume`",
        ),
        Cause::UnknownModel => hinted(said, "name another with `goalpost resume -- --model MODEL`"),
        _ => anyhow!("{said}"),
    };
    Failure::of(cause, error)
}
