//! Classifies the name of a variable or a config key by how likely its value is to be a secret.

/// The kinds are ordered from the most likely to hold a secret to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A person may have chosen the value of `DB_PASSWORD` or `clientSecret`, so plain words count.
    Password,
    /// The value of `API_KEY` or `accessToken` is a credential that a service issued.
    ApiKey,
    /// A plain `token` may be a credential, but may also belong to a parser.
    Token,
    /// This covers `STRIPE_KEY`, but also `SORT_KEY`, so only a random value counts.
    Key,
}

/// At the end of a name, these only say which of several secrets it is, as in `DB_PASSWORD_PROD`.
const QUALIFIERS: &str = "admin b backup base ci dev development hex live local new old plain prev \
    previous primary prod production qa raw ro root rw secondary stage staging str string test v \
    value";
/// A name that ends with one of these describes a secret but does not hold it, as `API_KEY_FILE`
/// does.
const DESCRIPTORS: &str = "address alg algorithm arn audience checksum class digest dir domain \
    email endpoint field file fingerprint format header host id ids issuer label length method \
    mode name path pattern prefix provider ref regex region scope sha sock type uri url user \
    username version";
/// After one of these, `key` or `token` means a credential.
const CREDENTIAL_MODIFIERS: &str = "access account admin api app application auth bearer bot \
    client consumer deploy encryption license master oauth personal private refresh secret signing \
    subscription";
/// After one of these, `pass` means a password, as it does not in `render_pass`.
const PASSWORD_MODIFIERS: &str = "admin auth database db email ftp key ldap login mail mongo mysql \
    pg redis root smtp sql ssh store user";
/// Anywhere in a name, one of these suggests that a random value is a secret.
const HINTS: &str = "auth cookie credential credentials key keys pass passwd password pepper salt \
    secret secrets sig signature token tokens";

/// Whether `word` is one of the space-separated words of `list`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Splits `text` into lower-case words, at anything but a letter and at camel-case boundaries.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_ascii_alphabetic()) {
        if run.is_empty() {
            continue;
        }
        let bytes = run.as_bytes();
        let starts_word = |at: &usize| {
            let ends_acronym = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            bytes[*at].is_ascii_uppercase() && (bytes[at - 1].is_ascii_lowercase() || ends_acronym)
        };
        let mut start = 0;
        for end in (1..run.len()).filter(starts_word).chain([run.len()]) {
            words.push(run[start..end].to_ascii_lowercase());
            start = end;
        }
    }
    words
}

pub fn kind_of(name: &str) -> Option<Kind> {
    let mut words = words(name);
    while words.len() > 1 && words.last().is_some_and(|word| is_among(word, QUALIFIERS)) {
        words.pop();
    }
    let (last, earlier) = words.split_last()?;
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
    let follows = |list: &str| earlier.last().is_some_and(|word| is_among(word, list));
    // The modifier is either the previous word, or the start of the same one, as in `APIKEY`.
    let is_compound = |modifiers: &str, noun: &str| match last.strip_suffix(noun) {
        Some("") => follows(modifiers),
        Some(start) => is_among(start, modifiers),
        None => false,
    };
    let is_env_variable = !earlier.is_empty() && !name.contains(|c: char| c.is_ascii_lowercase());
    if ends_with(&["password", "passwd", "passphrase", "passcode", "secret"])
        || last == "pwd"
        || is_compound(PASSWORD_MODIFIERS, "pass")
        || (is_env_variable && is_among(last, "pass pw"))
    {
        Some(Kind::Password)
    } else if is_compound(CREDENTIAL_MODIFIERS, "key")
        || is_compound(CREDENTIAL_MODIFIERS, "token")
        || last.ends_with("apikey")
    {
        Some(Kind::ApiKey)
    } else if ends_with(&["token", "credential", "credentials", "passwords"])
        || is_among(last, "authorization creds pass secrets")
        || (is_env_variable && last == "pat")
    {
        Some(Kind::Token)
    } else if is_among(last, DESCRIPTORS) || follows("pub public publishable") {
        None
    } else if words.iter().any(|word| is_among(word, HINTS)) {
        Some(Kind::Key)
    } else {
        None
    }
}
