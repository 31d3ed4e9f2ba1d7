//! Finds credentials by their position: in a URL, after `Bearer`, or in a flag of a command.

use std::ops::Range;

use super::{LOOKAHEAD_BYTES, PASSWORD, TOKEN, lookahead, match_slice, until};
use crate::secrets::Match;
use crate::secrets::names::Kind;
use crate::secrets::values::{is_placeholder, is_random, is_secret};

#[derive(Clone, Copy)]
pub enum Context {
    /// `scheme://user:password@host`
    Url,
    /// `user:password@tcp(host)`, as Go's `mysql` driver takes it.
    GoDsn,
    /// `Bearer token`
    Bearer,
    /// `curl -u user:password`
    UserFlag,
    /// `mysql -ppassword`
    MysqlFlag,
}

pub const KEYWORDS: [(&str, Context); 7] = [
    ("://", Context::Url),
    (r":\/\/", Context::Url),
    ("@tcp(", Context::GoDsn),
    ("bearer ", Context::Bearer),
    (" -u ", Context::UserFlag),
    ("--user ", Context::UserFlag),
    ("mysql", Context::MysqlFlag),
];

pub fn secret_at(text: &str, keyword: Range<usize>, context: Context) -> Option<Match<'static>> {
    let after = lookahead(text, keyword.end);
    let password = match context {
        Context::Url => {
            let (user, password) = url_login(word(after))?;
            if is_token_login(user, password) {
                let login_bytes = user.len() + password.map_or(0, |password| password.len() + 1);
                return Some(match_slice(text, &after[..login_bytes], TOKEN));
            }
            password?
        }
        Context::Bearer => return Some(match_slice(text, bearer_token(after)?, TOKEN)),
        Context::GoDsn => go_dsn_password(&text[..keyword.start])?,
        Context::UserFlag => user_flag_password(after)?,
        Context::MysqlFlag => mysql_password(after)?,
    };
    let is_password =
        password.len() >= 3 && !password.starts_with("//") && !is_placeholder(password);
    is_password.then(|| match_slice(text, password, PASSWORD))
}

/// Whether a URL has a token as its user name, with no password or a dummy one.
fn is_token_login(user: &str, password: Option<&str>) -> bool {
    user.len() >= 12 && is_secret(Kind::Key, user) && !password.is_some_and(is_random)
}

fn bearer_token(after: &str) -> Option<&str> {
    let token = until(after, |c| {
        !c.is_ascii_alphanumeric() && !"-._~+/=".contains(c)
    });
    let token = token.trim_end_matches('.');
    is_secret(Kind::Token, token).then_some(token)
}

fn go_dsn_password(before: &str) -> Option<&str> {
    let start = before.ceil_char_boundary(before.len().saturating_sub(LOOKAHEAD_BYTES));
    let login = before[start..].rsplit(ends_word).next()?;
    let (_, password) = login.split_once(':')?;
    Some(password)
}

fn user_flag_password(after: &str) -> Option<&str> {
    let login = word(after.trim_start_matches(['"', '\'']));
    let (_, password) = login.split_once(':')?;
    // `docker run -u` takes a user and a group in the same form.
    let is_group = password.starts_with('$')
        || matches!(password, "www-data" | "nogroup" | "nobody" | "docker");
    (password.len() >= 6 && !is_group).then_some(password)
}

fn mysql_password(after: &str) -> Option<&str> {
    let command = until(after, |c| "\n|;&".contains(c));
    let (_, rest) = command.split_once(" -p")?;
    Some(word(rest.trim_start_matches(['"', '\''])))
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || c.is_control() || "\"'`\\".contains(c)
}

fn word(text: &str) -> &str {
    until(text, ends_word)
}

/// Returns the user and any password in `address`, which is what follows a URL's `://`.
fn url_login(address: &str) -> Option<(&str, Option<&str>)> {
    let user = until(address, |c| ":/?#[".contains(c));
    if let Some(rest) = address[user.len()..].strip_prefix(':')
        && !starts_with_port(user, rest)
        && let Some(first_at) = rest.find('@')
    {
        // People leave `/`, `#` and `@` unescaped in a password, so it runs to the last `@` before
        // the path.
        let last_at = first_at + until(&rest[first_at..], |c| "/?,".contains(c)).rfind('@')?;
        return Some((user, Some(&rest[..last_at])));
    }
    let (user, _host) = user.rsplit_once('@')?;
    Some((user, None))
}

/// Whether the first colon of an address comes before a port, and not before a password.
fn starts_with_port(before_colon: &str, after_colon: &str) -> bool {
    let after_digits = after_colon.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_digits = after_digits.len() < after_colon.len();
    has_digits && (before_colon.contains('@') || after_digits.starts_with(['/', '?', ',', ';']))
}
