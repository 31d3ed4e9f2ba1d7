//! Classifies the reasons for which a model request fails.

use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};

use super::usage_limit::{self, regex};

const STATUS_PATTERN: &str = r#"\b(?:status|code|http)[\s:"]*([45]\d\d)\b"#;
const CREDIT_PATTERN: &str = "plan and billing|out of credit";
const OUTAGE_PATTERN: &str = "overloaded|rate.?limit|too many requests|unavailable|timed out|timeout|\
    connection|network|disconnected|stream closed|high demand|server.?error|econn|fetch failed";
const LOGIN_PATTERN: &str =
    "api[ _-]?key|unauthori[sz]ed|authenticat|(log|sign) ?in again|not logged in";
const MODEL_PATTERN: &str = "model.*(not ?found|does not exist|not supported)|unknown model";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Login,
    Credit,
    UnknownModel,
    ContextFull,
    /// The service will refuse the same request again.
    Rejected,
    /// The service is unavailable or busy, which may end by itself.
    Outage {
        retry_after: Option<Duration>,
    },
    /// The service has had too many requests, and says when to come back.
    RateLimit {
        retry_after: Duration,
    },
    /// A subscription's allowance is used up until it resets.
    UsageLimit {
        resets_at: Option<Timestamp>,
    },
    /// An agent has failed with a text that names no known cause.
    Unknown,
    Timeout,
    /// The model replied, but the reply cannot be used.
    Unreadable,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub cause: Cause,
    pub message: String,
}

impl ModelError {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            message: message.into(),
        }
    }

    pub(super) fn because(&self, why: &str) -> Self {
        Self::new(self.cause, format!("{self}; {why}"))
    }

    /// Whether `error` is that of a usage limit which could not be waited out.
    pub fn is_usage_limit(error: &anyhow::Error) -> bool {
        let found = error.downcast_ref::<Self>();
        found.is_some_and(|error| matches!(error.cause, Cause::UsageLimit { .. }))
    }
}

impl Cause {
    /// Classifies an HTTP error. The body is needed too, because both vendors report exhausted
    /// credit with a status that usually means something else.
    pub fn from_status(status: u16, text: &str, retry_after: Option<Duration>) -> Self {
        let lowercase = text.to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
        let no_credit = [
            "insufficient_quota",
            "credit balance",
            "credit_balance",
            "billing_error",
            "billing_hard_limit",
            "spend_limit",
            "spend limit",
            "api usage limits",
            "usage_limit_exceeded",
        ];
        let too_long = [
            "prompt is too long",
            "context_length_exceeded",
            "context length",
            "context window",
            "context size",
            "context limit",
        ];
        match status {
            402 => Self::Credit,
            ..500 if mentions(&no_credit) => Self::Credit,
            401 | 403 => Self::Login,
            413 => Self::ContextFull,
            // This one request exceeds the limit of tokens per minute, so waiting cannot help.
            429 if mentions(&["request too large"]) => Self::ContextFull,
            400 if mentions(&too_long) => Self::ContextFull,
            404 => Self::UnknownModel,
            400 if mentions(&["model_not_found", "invalid model"]) => Self::UnknownModel,
            400 | 429 if usage_limit::is_reached(text) => {
                let now = ZonedDateTime::now();
                let by_header =
                    retry_after.and_then(|delay| now.timestamp().checked_add(delay).ok());
                let resets_at = by_header.or_else(|| usage_limit::reset_time(text, &now));
                Self::UsageLimit { resets_at }
            }
            429 if let Some(retry_after) = retry_after => Self::RateLimit { retry_after },
            408 | 409 | 429 | 500.. => Self::Outage { retry_after },
            _ => Self::Rejected,
        }
    }

    /// Classifies a failure that an agent reports only as text.
    pub fn from_message(message: &str) -> Self {
        let status = regex(STATUS_PATTERN)
            .captures(message)
            .and_then(|found| found[1].parse().ok());
        match Self::from_status(status.unwrap_or(400), message, None) {
            Self::Rejected if regex(CREDIT_PATTERN).is_match(message) => Self::Credit,
            Self::Rejected if regex(LOGIN_PATTERN).is_match(message) => Self::Login,
            Self::Rejected if regex(MODEL_PATTERN).is_match(message) => Self::UnknownModel,
            Self::Rejected if regex(OUTAGE_PATTERN).is_match(message) => {
                Self::Outage { retry_after: None }
            }
            Self::Rejected => Self::Unknown,
            known => known,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Cause;

    #[test]
    fn names_the_real_cause() {
        let outage = Cause::Outage { retry_after: None };
        for (status, text, cause) in [
            (401, "invalid x-api-key", Cause::Login),
            (400, "Your credit balance is too low", Cause::Credit),
            (429, "insufficient_quota", Cause::Credit),
            (429, "rate_limit_error", outage),
            (529, "overloaded_error", outage),
            (404, "model: nope", Cause::UnknownModel),
            (
                400,
                "prompt is too long: 9 tokens > 8 maximum",
                Cause::ContextFull,
            ),
            (429, "Request too large for this model", Cause::ContextFull),
            (
                400,
                "You have reached your specified API usage limits",
                Cause::Credit,
            ),
            (
                400,
                "input length and `max_tokens` exceed context limit",
                Cause::ContextFull,
            ),
            (400, "unknown field", Cause::Rejected),
        ] {
            assert_eq!(
                Cause::from_status(status, text, None),
                cause,
                "{status} {text}"
            );
        }
    }

    #[test]
    fn reads_the_cause_in_an_agents_words() {
        let outage = Cause::Outage { retry_after: None };
        for (said, cause) in [
            ("unexpected status 401 Unauthorized: no", Cause::Login),
            ("Internal error: Incorrect API key provided", Cause::Login),
            (
                "unexpected status 429: too many requests for this API key",
                outage,
            ),
            (
                "unexpected status 503: the authentication service is down",
                outage,
            ),
            (
                "Quota exceeded. Check your plan and billing details.",
                Cause::Credit,
            ),
            ("The model `nope` does not exist", Cause::UnknownModel),
            (
                "Codex ran out of room in the model's context window.",
                Cause::ContextFull,
            ),
            ("the stream closed after 401 bytes", outage),
        ] {
            assert_eq!(Cause::from_message(said), cause, "{said}");
        }
    }
}
