//! The content of a message, which agents write either as a string or as a list of parts.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::lenient::{List, lenient_structs};

#[derive(Deserialize)]
#[serde(from = "Value", bound = "P: DeserializeOwned")]
pub enum Content<P = TextPart> {
    Text(String),
    Parts(List<P>),
}

/// One item in a list of content.
pub trait Part {
    /// The text that this part adds to the message, if any.
    fn text(&self) -> Option<&str>;
}

lenient_structs! {
    /// A part of which only the text matters.
    pub struct TextPart {
        text: Option<String>,
    }
}

impl Part for TextPart {
    fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }
}

impl<P: Part> Content<P> {
    /// The string, or the texts of the parts with a newline between them.
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Parts(parts) => {
                let texts: Vec<&str> = parts.iter().filter_map(Part::text).collect();
                texts.join("\n")
            }
        }
    }

    pub fn parts(&self) -> &[P] {
        match self {
            Self::Text(_) => &[],
            Self::Parts(parts) => parts,
        }
    }
}

impl<P> Default for Content<P> {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl<P: DeserializeOwned> From<Value> for Content<P> {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text),
            Value::Array(parts) => Self::Parts(List::from_iter(parts)),
            other => {
                tracing::warn!(json = %other, "content not understood");
                Self::default()
            }
        }
    }
}
