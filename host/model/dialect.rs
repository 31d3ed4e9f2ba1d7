//! The parts of a request on which servers disagree. A model starts with its provider's usual
//! ones, and changes one whenever a server's refusal names it.

use super::{Api, Cause, Request};

/// A refusal with one of these words is about the schema of the reply.
const SCHEMA_WORDS: [&str; 5] = [
    "response_format",
    "json_schema",
    "output_config",
    "text.format",
    "structured output",
];

#[derive(Clone, Copy, PartialEq)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is an independent quirk of a server"
)]
pub struct Dialect {
    pub api: Api,
    /// Ollama ignores `max_completion_tokens`, Mistral refuses it, and `OpenAI`'s reasoning models
    /// refuse `max_tokens`.
    pub uses_max_tokens: bool,
    /// Some models accept tools on Chat Completions only with `reasoning_effort` set to `none`.
    pub disables_reasoning: bool,
    /// The server cannot enforce a schema, so the prompt has it.
    pub has_schema_in_prompt: bool,
    /// A model that does not reason refuses to give its reasoning.
    pub keeps_reasoning: bool,
    /// Each of these is changed only once, so that two refusals cannot undo each other for ever.
    has_changed_limit: bool,
    has_tried_responses: bool,
}

impl Dialect {
    pub fn new(api: Api, is_local: bool) -> Self {
        Self {
            api,
            uses_max_tokens: is_local,
            disables_reasoning: false,
            has_schema_in_prompt: false,
            keeps_reasoning: true,
            has_changed_limit: false,
            has_tried_responses: false,
        }
    }

    /// The dialect to try next, if the server's `refusal` calls for a change.
    pub fn adapted_to(self, cause: Cause, refusal: &str) -> Option<Self> {
        let refusal = refusal.to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| refusal.contains(word));
        let is_chat = self.api == Api::Openai;
        let mut next = self;
        if is_chat && !self.has_tried_responses && mentions(&["v1/responses", "responses api"]) {
            next.api = Api::OpenaiResponses;
            next.has_tried_responses = true;
        } else if cause == Cause::UnknownModel {
            // A gateway may pass on the vendor's advice, and not serve that API itself.
            if self.has_tried_responses {
                next.api = Api::Openai;
            }
        } else if is_chat && !self.has_changed_limit && mentions(&["max_completion_tokens"]) {
            next.uses_max_tokens = !self.uses_max_tokens;
            next.has_changed_limit = true;
        } else {
            next.disables_reasoning |= is_chat && mentions(&["reasoning_effort"]);
            next.has_schema_in_prompt |= mentions(&SCHEMA_WORDS);
            next.keeps_reasoning &= !mentions(&["encrypted content", "encrypted_content"]);
        }
        (next != self).then_some(next)
    }

    pub fn system_prompt(self, request: &Request<'_>) -> String {
        let Request { system, schema, .. } = request;
        if self.has_schema_in_prompt {
            format!(
                "{system}\n\nReply with one JSON object, and nothing else. It has this schema: {schema}"
            )
        } else {
            (*system).to_owned()
        }
    }
}
