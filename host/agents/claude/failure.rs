//! Classifies and words the errors that Claude Code reports.

use jiff::Timestamp;

use super::protocol::RateLimitInfo;
use crate::agents::worker::{Failure, FailureWording};
use crate::model::Cause;

const WORDING: FailureWording = FailureWording {
    subject: "Claude Code",
    possessive: "Claude Code's",
    login_hint: "run `claude` and log in, then `goalpost resume`",
    model_hint: "name another with `goalpost resume -- --model MODEL`",
};

/// `class` is Claude Code's name for the kind of error, and is empty if it gave none.
pub fn cause(class: &str, message: &str) -> Cause {
    match class {
        "authentication_failed"
        | "oauth_org_not_allowed"
        | "account_on_hold"
        | "verification_required"
        | "cloud_credential_error" => Cause::Login,
        "billing_error" => Cause::Credit,
        "model_not_found" => Cause::UnknownModel,
        "prompt_too_long" => Cause::ContextFull,
        "rate_limit" => Cause::from_status(429, message, None),
        "server_error" | "overloaded" => Cause::Outage { retry_after: None },
        _ if message.contains("/login") => Cause::Login,
        _ => match Cause::from_status(400, message, None) {
            Cause::Rejected => match Cause::from_message(message) {
                outage @ Cause::Outage { .. } => outage,
                _ => Cause::Unknown,
            },
            known => known,
        },
    }
}

/// `rejected` is the last limit that Claude Code has reported as reached. Its time is exact, and
/// the one in `message` is rounded.
pub fn from_class(class: &str, message: &str, rejected: Option<&RateLimitInfo>) -> Failure {
    let exact = rejected.and_then(|limit| Timestamp::from_second(limit.resets_at?).ok());
    let cause = match cause(class, message) {
        Cause::UsageLimit { resets_at } => Cause::UsageLimit {
            resets_at: exact.or(resets_at),
        },
        Cause::Outage { .. } if class == "rate_limit" && exact.is_some() => {
            Cause::UsageLimit { resets_at: exact }
        }
        other => other,
    };
    WORDING.failure(cause, message)
}
