//! What the name of a variable or a config key says about its value.

/// From the kind whose value is nearly always a secret to the kind whose value seldom is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// `DB_PASSWORD`, `clientSecret`. A person may have chosen it, so plain words count.
    Password,
    /// `API_KEY`, `accessToken`.
    ApiKey,
    /// `token`, which a parser has too.
    Token,
    /// `STRIPE_KEY`, but also `SORT_KEY` and `AUTH_DOMAIN`. Only a random value counts.
    Key,
}

/// Last words that say which one of several secrets is meant, as in `DB_PASSWORD_PROD`.
const QUALIFIERS: &str = "admin b backup base ci dev development hex live local new old plain prev previous primary \
                          prod production qa raw ro root rw secondary stage staging str string test v value";
/// Last words of a name that describes a secret and does not hold one, as in `API_KEY_FILE`.
const DESCRIPTORS: &str = "address alg algorithm arn audience checksum class digest dir domain email endpoint field \
                           file fingerprint format header host id ids issuer label length method mode name path \
                           pattern prefix provider ref regex region scope sha sock type uri url user username version";
/// Words that make the `key` or `token` after them a credential.
const CREDENTIAL_OWNERS: &str = "access account admin api app application auth bearer bot client consumer deploy \
                                 encryption license master oauth personal private refresh secret signing subscription";
/// Words that make the `pass` after them a password, unlike the `render` of `render_pass`.
const PASSWORD_OWNERS: &str = "admin auth database db email ftp key ldap login mail mongo mysql pg redis root smtp \
                               sql ssh store user";
const HINTS: &str = "auth cookie credential credentials key keys pass passwd password pepper salt secret secrets \
                     sig signature token tokens";

/// Whether `word` is one of the space-separated words of `list`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The runs of letters in `text`, also split where camel case starts a word, in lower case.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text
        .split(|c: char| !c.is_ascii_alphabetic())
        .filter(|run| !run.is_empty())
    {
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
    // The owner is the word before, or the start of the same word, as in `APIKEY`.
    let is_owned = |noun: &str, owners: &str| match last.strip_suffix(noun) {
        Some("") => earlier.last().is_some_and(|word| is_among(word, owners)),
        Some(start) => is_among(start, owners),
        None => false,
    };
    let is_variable = !earlier.is_empty() && !name.contains(|c: char| c.is_ascii_lowercase());
    if ends_with(&["password", "passwd", "passphrase", "passcode", "secret"])
        || last == "pwd"
        || is_owned("pass", PASSWORD_OWNERS)
        || (is_variable && is_among(last, "pass pw"))
    {
        Some(Kind::Password)
    } else if is_owned("key", CREDENTIAL_OWNERS)
        || is_owned("token", CREDENTIAL_OWNERS)
        || last.ends_with("apikey")
    {
        Some(Kind::ApiKey)
    } else if ends_with(&["token", "credential", "credentials", "passwords"])
        || is_among(last, "authorization creds pass secrets")
        || (is_variable && last == "pat")
    {
        Some(Kind::Token)
    } else if is_among(last, DESCRIPTORS)
        || earlier
            .last()
            .is_some_and(|word| is_among(word, "pub public publishable"))
    {
        None
    } else {
        words
            .iter()
            .any(|word| is_among(word, HINTS))
            .then_some(Kind::Key)
    }
}
