//! Errors that say what to do next.

/// An error with a hint, which a front door prints on a line of its own.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Hinted {
    message: String,
    hint: String,
    is_fallback: bool,
}

pub fn hinted(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted {
        message: message.into(),
        hint: hint.into(),
        is_fallback: false,
    }
    .into()
}

/// Like [`hinted`], for a general hint that a caller who knows better may replace.
pub fn with_fallback_hint(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted {
        message: message.into(),
        hint: hint.into(),
        is_fallback: true,
    }
    .into()
}

fn find_hinted(error: &anyhow::Error) -> Option<&Hinted> {
    error
        .chain()
        .find_map(|cause| cause.downcast_ref::<Hinted>())
}

pub fn hint_of(error: &anyhow::Error) -> Option<&str> {
    find_hinted(error).map(|found| found.hint.as_str())
}

/// The hint, unless it came from [`with_fallback_hint`].
pub fn specific_hint_of(error: &anyhow::Error) -> Option<&str> {
    let found = find_hinted(error)?;
    (!found.is_fallback).then_some(found.hint.as_str())
}

/// The error, its causes and its hint as one text, for a summary or a reason.
pub fn explain(error: &anyhow::Error) -> String {
    match hint_of(error) {
        Some(hint) => format!("{error:#}; {hint}"),
        None => format!("{error:#}"),
    }
}

/// A hint for a name that is not one of `known`.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MIN_SIMILARITY: f64 = 0.8;
    let distinct: indexmap::IndexSet<&str> = known.into_iter().collect();
    let known = Vec::from_iter(distinct);
    let typed = typed.to_lowercase();
    let closest = known
        .iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name))
        .filter(|(similarity, _)| *similarity > MIN_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match closest {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there are none to choose from".to_owned(),
        None => format!("choose from `{}`", known.join("`, `")),
    }
}
