//! Classifies and words the errors that an ACP agent reports.

use super::protocol;
use crate::agents::rpc::RpcError;
use crate::agents::worker::{Failure, FailureWording};
use crate::model::Cause;

const WORDING: FailureWording = FailureWording {
    subject: "it",
    possessive: "its",
    login_hint: "log in to the agent, then `goalpost resume`",
    model_hint: "choose another model in the agent, then `goalpost resume`",
};

/// The protocol has an error code only for a missing login. Some agents use the HTTP status of the
/// model service as their code, and the others explain the error only in their message.
pub fn cause(error: &RpcError) -> Cause {
    if protocol::is_auth_required(error.code) {
        return Cause::Login;
    }
    match u16::try_from(error.code) {
        Ok(status @ 401..500) => Cause::from_status(status, &error.message, None),
        _ => Cause::from_message(&error.message),
    }
}

pub fn from_error(error: &RpcError) -> Failure {
    WORDING.failure(cause(error), &error.message)
}
