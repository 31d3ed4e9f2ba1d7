//! Credentials that their place gives away: in a URL, after an HTTP scheme, or on a command line.

use std::ops::Range;

use super::{LOOKAHEAD_BYTES, PASSWORD, TOKEN, ahead, found, until};
use crate::secrets::Found;
use crate::secrets::names::Kind;
use crate::secrets::values::{is_placeholder, is_random, is_secret};

#[derive(Clone, Copy)]
pub enum Form {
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

pub const KEYWORDS: [(&str, Form); 7] = [
    ("://", Form::Url),
    (r":\/\/", Form::Url),
    ("@tcp(", Form::GoDsn),
    ("bearer ", Form::Bearer),
    (" -u ", Form::UserFlag),
    ("--user ", Form::UserFlag),
    ("mysql", Form::MysqlFlag),
];

pub fn secret_at(text: &str, keyword: Range<usize>, form: Form) -> Option<Found<'static>> {
    let after = ahead(text, keyword.end);
    let password = match form {
        Form::Url => {
            let (user, password) = url_login(word(after))?;
            // A token may stand in the user's place, with no password or a dummy one.
            if user.len() >= 12
                && is_secret(Kind::Key, user)
                && password.is_none_or(|word| !is_random(word))
            {
                let login_bytes = user.len() + password.map_or(0, |password| password.len() + 1);
                return Some(found(text, &after[..login_bytes], TOKEN));
            }
            password?
        }
        Form::GoDsn => {
            let before = &text[text
                .ceil_char_boundary(keyword.start.saturating_sub(LOOKAHEAD_BYTES))
                ..keyword.start];
            before.rsplit(ends_word).next()?.split_once(':')?.1
        }
        Form::Bearer => {
            let token = until(after, |c| {
                !c.is_ascii_alphanumeric() && !"-._~+/=".contains(c)
            })
            .trim_end_matches('.');
            return is_secret(Kind::Token, token).then(|| found(text, token, TOKEN));
        }
        Form::UserFlag => {
            let (_, password) = word(after.trim_start_matches(['"', '\''])).split_once(':')?;
            // `docker run -u` takes a user and a group in the same form.
            Some(password).filter(|password| password.len() >= 6 && !is_group(password))?
        }
        Form::MysqlFlag => {
            let (_, rest) = until(after, |c| "\n|;&".contains(c)).split_once(" -p")?;
            word(rest.trim_start_matches(['"', '\'']))
        }
    };
    let is_password =
        password.len() >= 3 && !password.starts_with("//") && !is_placeholder(password);
    is_password.then(|| found(text, password, PASSWORD))
}

fn is_group(name: &str) -> bool {
    name.starts_with('$') || matches!(name, "www-data" | "nogroup" | "nobody" | "docker")
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || c.is_control() || "\"'`\\".contains(c)
}

fn word(text: &str) -> &str {
    until(text, ends_word)
}

/// The user and any password in what follows a URL's `://`.
fn url_login(address: &str) -> Option<(&str, Option<&str>)> {
    let user = until(address, |c| ":/?#[".contains(c));
    let Some(rest) = address[user.len()..].strip_prefix(':') else {
        return Some((user.rsplit_once('@')?.0, None));
    };
    // People leave `/`, `#` and `@` in a password unescaped, so it runs to the last `@` before the host's path.
    let first = rest
        .find('@')
        .filter(|_| !user.contains('@') || !rest.starts_with(|c: char| c.is_ascii_digit()));
    let after_port = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = after_port.len() < rest.len() && after_port.starts_with(['/', '?', ',', ';']);
    let Some(first) = first.filter(|_| !is_port) else {
        return Some((user.rsplit_once('@')?.0, None));
    };
    let last = first + until(&rest[first..], |c| "/?,".contains(c)).rfind('@')?;
    Some((user, Some(&rest[..last])))
}
