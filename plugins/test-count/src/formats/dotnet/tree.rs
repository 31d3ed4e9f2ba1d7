//! Loads an XML document as a tree, because a result in a .NET report refers to elements elsewhere
//! in it.

use std::io::BufRead;

use goalpost_sdk::{
    Result, ensure,
    xml::{self, Reader, Token},
};

/// The limit on nesting. It is far beyond any real report, and keeps the recursive readers within
/// the stack.
const MAX_DEPTH: usize = 100;
/// The elements whose text explains a result. The text of any other element is not kept.
const TEXT_ELEMENTS: [&str; 5] = ["message", "stack-trace", "Message", "StackTrace", "Text"];
/// The elements that are dropped to save memory, such as those that hold what the tests printed.
const SKIPPED_ELEMENTS: [&str; 7] = [
    "output",
    "StdOut",
    "StdErr",
    "properties",
    "traits",
    "settings",
    "TestEntries",
];

#[derive(Default)]
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    text: String,
}

impl Element {
    /// Returns an attribute's value, or an empty string if there is none.
    pub fn get(&self, key: &str) -> &str {
        self.attributes
            .iter()
            .find(|(known, _)| known == key)
            .map_or("", |(_, value)| value)
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn find(&self, path: &[&'static str]) -> Option<&Self> {
        path.iter()
            .try_fold(self, |element, name| element.all(name).next())
    }

    /// Joins the text of the element's children, such as a message and a stack trace, and its own.
    pub fn texts(&self) -> String {
        let texts = self.children.iter().map(|child| child.text.as_str());
        texts
            .chain([self.text.as_str()])
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Reads one element and everything in it.
    pub fn read(reader: &mut Reader<impl BufRead>) -> Result<Self> {
        let mut open: Vec<Self> = Vec::new();
        loop {
            let finished = match reader.next_token()? {
                Token::Start(start) => {
                    let mut element = Self::from(&start);
                    if SKIPPED_ELEMENTS.contains(&&*element.name) {
                        reader.read_text()?;
                        continue;
                    }
                    if !TEXT_ELEMENTS.contains(&&*element.name) {
                        ensure!(open.len() < MAX_DEPTH, "it is nested too deeply");
                        open.push(element);
                        continue;
                    }
                    element.text = reader.read_text()?;
                    element
                }
                Token::Empty(start) => Self::from(&start),
                Token::End(_) => open.pop().unwrap_or_default(),
                Token::Other => continue,
            };
            match open.last_mut() {
                Some(parent) => parent.children.push(finished),
                None => return Ok(finished),
            }
        }
    }
}

impl From<&xml::Element<'_>> for Element {
    fn from(start: &xml::Element) -> Self {
        let mut attributes = Vec::new();
        start.for_each_attribute(|name, value| attributes.push((name.to_owned(), value.decoded())));
        Self {
            name: start.name().to_owned(),
            attributes,
            ..Self::default()
        }
    }
}
