//! Finds secrets by their prefix: vendors' tokens, password hashes and JSON Web Tokens.

use super::{TOKEN, ends_with_escape, lookahead, match_slice, until};
use crate::secrets::Match;
use crate::secrets::values::is_random;

/// Each row has prefixes, the minimum length of the body that follows one, and the punctuation that
/// the body may contain.
///
/// If a prefix also starts ordinary words, the minimum is the token's real length. Otherwise it is
/// lower, so that a truncated token is still found.
const FAMILIES: [(&str, usize, &str); 18] = [
    // GitHub and GitLab.
    (
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glptt-",
        8,
        "_-.",
    ),
    // OpenAI, Anthropic, Stripe and others.
    ("sk- sk_ rk_live_ rk_test_ whsec_", 12, "_-"),
    // Slack.
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", 10, "-"),
    // The secret part of a Slack or Discord webhook's URL.
    ("hooks.slack.com/services/ /api/webhooks/", 20, "_-/"),
    // AWS access key IDs.
    ("AKIA ASIA", 16, ""),
    // Google.
    ("AIza GOCSPX- ya29.", 16, "_-"),
    // Package registries.
    ("npm_ pypi- rubygems_ dckr_pat_", 24, "_-"),
    // Model services.
    ("hf_ gsk_ xai- pplx- r8_ nvapi- lsv2_ pcsk_", 24, "_-"),
    // Hosting.
    (
        "dop_v1_ doo_v1_ nfp_ sbp_ sb_secret_ pscale_ tskey-",
        16,
        "_-",
    ),
    // Databricks.
    ("dapi", 32, ""),
    // Secret stores.
    ("hvs. hvb. dp.st. dp.pt. AGE-SECRET-KEY-", 20, "_-."),
    // SendGrid.
    ("SG.", 30, "_-."),
    // Shopify and Square.
    ("shpat_ shpss_ shpca_ sq0atp- sq0csp-", 16, "_-"),
    // Monitoring.
    ("glsa_ glc_ sntrys_ sntryu_ NRAK-", 20, "_-+/="),
    // Atlassian, Linear, Notion, Figma and Postman.
    ("ATATT lin_api_ ntn_ figd_ PMAK-", 20, "_-="),
    // Brevo.
    ("xkeysib-", 20, "-"),
    // Password hashes count too, because they can be cracked offline.
    ("$2a$ $2b$ $2y$ $5$ $6$ $y$ $apr1$ $argon2", 30, "$./+=,"),
    (JWT_PREFIX, 20, "_-."),
];
/// This is the base64 of `{"` followed by a letter.
const JWT_PREFIX: &str = "eyJ";

#[derive(Clone, Copy)]
pub struct Prefix {
    pub text: &'static str,
    min_body_bytes: usize,
    punctuation: &'static str,
}

impl Prefix {
    /// Such a prefix is a public part of a URL, and only what follows it is secret.
    fn is_url(self) -> bool {
        self.text.ends_with('/')
    }

    fn accepts_body(self, body: &str) -> bool {
        let is_token = match self.text {
            // Other JSON in base64, such as a source map, has no second part.
            JWT_PREFIX => body
                .split_once('.')
                .is_some_and(|(_, payload)| payload.len() >= 10),
            "AKIA" | "ASIA" => {
                body.len() == self.min_body_bytes
                    && !body.contains(|c: char| c.is_ascii_lowercase())
            }
            _ => is_random(body),
        };
        is_token && body.len() >= self.min_body_bytes
    }
}

pub fn prefixes() -> impl Iterator<Item = Prefix> {
    FAMILIES
        .into_iter()
        .flat_map(|(prefixes, min_body_bytes, punctuation)| {
            prefixes.split(' ').map(move |text| Prefix {
                text,
                min_body_bytes,
                punctuation,
            })
        })
}

pub fn token_at(text: &str, start: usize, prefix: Prefix) -> Option<Match<'static>> {
    if !prefix.is_url() && is_inside_word(&text[..start], prefix) {
        return None;
    }
    let rest = lookahead(text, start).strip_prefix(prefix.text)?;
    let body = until(rest, |c| {
        !c.is_ascii_alphanumeric() && !prefix.punctuation.contains(c)
    });
    let body = body.trim_end_matches('.');
    if !prefix.accepts_body(body) {
        return None;
    }
    let token = if prefix.is_url() {
        body
    } else {
        &text[start..start + prefix.text.len() + body.len()]
    };
    Some(match_slice(text, token, TOKEN))
}

/// Whether `prefix` merely continues the word or the base64 that `before` ends with.
fn is_inside_word(before: &str, prefix: Prefix) -> bool {
    let follows_word_char = before.ends_with(|c: char| {
        c.is_ascii_alphanumeric() || c == '+' || (c == '_' && prefix.text.len() < 4)
    });
    let follows_percent_escape = matches!(before.as_bytes(), [.., b'%', _, _]);
    let follows_diff_sign = matches!(before.as_bytes(), [b'+'] | [.., b'\n' | b' ', b'+']);
    follows_word_char && !(follows_percent_escape || follows_diff_sign || ends_with_escape(before))
}
