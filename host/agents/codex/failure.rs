//! Classifies and words the errors that Codex reports.

use super::protocol::TurnError;
use crate::agents::worker::{Failure, FailureWording};
use crate::hint::hinted;
use crate::model::Cause;

const WORDING: FailureWording = FailureWording {
    subject: "Codex",
    possessive: "Codex's",
    login_hint: "run `codex login`, then `goalpost resume`",
    model_hint: "name another with `goalpost resume -- --model MODEL`",
};

/// These are decisions, so the turn is not tried again, least of all in a new conversation.
const REFUSALS: [&str; 6] = [
    "bioPolicy",
    "cyberPolicy",
    "inferenceHookDenied",
    "misalignmentPolicyViolation",
    "sessionBudgetExceeded",
    "tooManyDenials",
];

pub fn from_turn_error(error: &TurnError) -> Failure {
    // While Codex retries, `message` only counts the attempts, and the details hold the cause.
    let message = error
        .additional_details
        .as_deref()
        .unwrap_or(&error.message);
    let class = error.codex_error_info.as_str().unwrap_or_default();
    if REFUSALS.contains(&class) {
        return Failure::Fatal(hinted(
            format!("Codex refuses to go on ({class}): {message}"),
            "once its reason is gone, `goalpost resume` goes on",
        ));
    }
    let cause = match class {
        "unauthorized" => Cause::Login,
        "modelNotFound" => Cause::UnknownModel,
        "contextWindowExceeded" => Cause::ContextFull,
        // Codex gives this class to spent credit too, and only the text tells them apart.
        "usageLimitExceeded" => match Cause::from_message(message) {
            limit @ Cause::UsageLimit { .. } => limit,
            _ => Cause::Credit,
        },
        "serverOverloaded" | "internalServerError" | "rateLimitExceeded" => {
            Cause::Outage { retry_after: None }
        }
        class if class.ends_with("SpendLimitExceeded") => Cause::Credit,
        _ => Cause::from_message(message),
    };
    WORDING.failure(cause, message)
}

pub fn from_message(message: &str) -> Failure {
    WORDING.failure(Cause::from_message(message), message)
}
