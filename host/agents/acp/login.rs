//! Logs in to an ACP agent that wants to be told which of its credentials to use.

use std::time::Duration;

use serde_json::Value;

use super::protocol::{self, AuthMethod};
use crate::agents::rpc::{Call, Rpc, RpcError};
use crate::agents::worker::Failure;

/// A method that takes longer is waiting for somebody in a browser.
const TIMEOUT: Duration = Duration::from_secs(30);

/// Makes the call. If the agent asks for a login, it tries the `methods` that need no person.
pub async fn call(
    rpc: &mut Rpc,
    methods: &[AuthMethod],
    request: impl Fn() -> Call,
) -> Result<Result<Value, RpcError>, Failure> {
    let mut response = rpc.call(request()).await?;
    for method in methods.iter().filter(|method| needs_no_person(method)) {
        if !response
            .as_ref()
            .is_err_and(|error| protocol::is_auth_required(error.code))
        {
            break;
        }
        let login = rpc.call(protocol::authenticate(&method.id));
        let Ok(answer) = tokio::time::timeout(TIMEOUT, login).await else {
            break;
        };
        if answer?.is_ok() {
            response = rpc.call(request()).await?;
        }
    }
    Ok(response)
}

/// The protocol does not say which methods open a browser, so their IDs have to. One for a vendor's
/// key is used only if that key is set, because Gemini CLI drops its stored login before it tries.
fn needs_no_person(method: &AuthMethod) -> bool {
    let variable = method.id.to_uppercase().replace(['-', '.'], "_");
    let has_key = variable.ends_with("_API_KEY") && std::env::var_os(&variable).is_some();
    &*method.r#type != "terminal" && (has_key || matches!(&*variable, "CACHED_TOKEN" | "API_KEY"))
}
