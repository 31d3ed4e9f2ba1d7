//! Codex as the evaluator.

use std::path::Path;

use super::agent::AgentJudge;
use crate::model::{Cause, ModelError, Reply, Request};

#[expect(clippy::unused_async)]
pub async fn ask(_: &AgentJudge, _: &Request<'_>, _empty_folder: &Path) -> Result<Reply, ModelError> {
    Err(ModelError::new(Cause::Rejected, "this evaluator is not built yet"))
}
