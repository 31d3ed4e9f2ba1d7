//! Secrets that a prefix marks: vendors' tokens, password hashes and JSON Web Tokens.

use super::{TOKEN, ahead, ends_with_escape, found, until};
use crate::secrets::Found;
use crate::secrets::values::is_random;

/// Each row has prefixes, the least length of what follows one, and the punctuation that may stand in it.
///
/// A prefix that also starts ordinary words asks for the token's real length. One that does not asks for less, so that
/// a token whose end was cut off is still found.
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
    // Password hashes, which can be cracked at leisure.
    ("$2a$ $2b$ $2y$ $5$ $6$ $y$ $apr1$ $argon2", 30, "$./+=,"),
    (JWT_PREFIX, 20, "_-."),
];
/// How base64 writes `{"` and a letter.
const JWT_PREFIX: &str = "eyJ";

pub fn prefixes() -> impl Iterator<Item = &'static str> {
    FAMILIES
        .iter()
        .flat_map(|(prefixes, ..)| prefixes.split(' '))
}

pub fn token_at(text: &str, start: usize, prefix: &str) -> Option<Found<'static>> {
    let before = &text[..start];
    let is_percent_encoded = matches!(before.as_bytes(), [.., b'%', _, _]);
    let is_inside_word = before.ends_with(|c: char| {
        c.is_ascii_alphanumeric() || c == '+' || (c == '_' && prefix.len() < 4)
    });
    let follows_diff_sign = matches!(before.as_bytes(), [b'+'] | [.., b'\n' | b' ', b'+']);
    let is_url = prefix.ends_with('/');
    if is_inside_word
        && !(is_url || is_percent_encoded || follows_diff_sign || ends_with_escape(before))
    {
        return None;
    }
    let rest = ahead(text, start).strip_prefix(prefix)?;
    let (_, least, punctuation) = FAMILIES
        .iter()
        .find(|(prefixes, ..)| prefixes.split(' ').any(|p| p == prefix))?;
    let body = until(rest, |c| {
        !c.is_ascii_alphanumeric() && !punctuation.contains(c)
    })
    .trim_end_matches('.');
    let is_token = match prefix {
        // Any other JSON in base64, such as a source map, has no second part.
        JWT_PREFIX => body
            .split_once('.')
            .is_some_and(|(_, payload)| payload.len() >= 10),
        "AKIA" | "ASIA" => body.len() == *least && !body.contains(|c: char| c.is_ascii_lowercase()),
        _ => is_random(body),
    };
    let token = if is_url {
        body
    } else {
        &text[start..start + prefix.len() + body.len()]
    };
    (is_token && body.len() >= *least).then(|| found(text, token, TOKEN))
}
