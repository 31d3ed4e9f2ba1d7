//! Classifies and words the errors that Claude Code reports.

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
        _ if message.contains("/login") => Cause::Login,
        _ => match Cause::from_status(400, message, None) {
            Cause::Rejected => Cause::Outage { retry_after: None },
            known => known,
        },
    }
}

pub fn from_class(class: &str, message: &str) -> Failure {
    WORDING.failure(cause(class, message), message)
}
