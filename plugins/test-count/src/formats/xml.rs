//! What the XML formats share.

use std::io::{BufRead, Read};

use goalpost_sdk::{Result, bail, ensure, text};
use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event, attributes::Attribute},
};

use super::Source;
use crate::results::Results;

/// Far beyond any real report, and well within the stack.
const DEEPEST: usize = 100;
/// The elements whose text explains a result.
const TEXTS: [&str; 5] = ["message", "stack-trace", "Message", "StackTrace", "Text"];
/// The elements that hold what tests printed, and other bulk.
const BULK: [&str; 7] = [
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
    /// An attribute, or "".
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

    /// The texts of its children, such as a message and a stack trace.
    pub fn texts(&self) -> String {
        let texts = self.children.iter().map(|child| child.text.as_str());
        texts
            .chain([self.text.as_str()])
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn read(reader: &mut Reader<impl BufRead>) -> Result<Self> {
        let (mut open, mut buffer) = (Vec::<Self>::new(), Vec::new());
        loop {
            buffer.clear();
            let whole = match reader.read_event_into(&mut buffer)? {
                Event::Start(start) => {
                    let mut element = Self::from(&start);
                    if BULK.contains(&&*element.name) {
                        read_body(reader)?;
                        continue;
                    }
                    if !TEXTS.contains(&&*element.name) {
                        ensure!(open.len() < DEEPEST, "it is nested too deeply");
                        open.push(element);
                        continue;
                    }
                    element.text = read_body(reader)?;
                    element
                }
                Event::Empty(start) => Self::from(&start),
                Event::End(_) => open.pop().unwrap_or_default(),
                Event::Eof => bail!("it is cut off"),
                _ => continue,
            };
            match open.last_mut() {
                Some(parent) => parent.children.push(whole),
                None => return Ok(whole),
            }
        }
    }
}

impl From<&BytesStart<'_>> for Element {
    fn from(start: &BytesStart) -> Self {
        let mut attributes = start.attributes();
        let attributes = attributes.with_checks(false).flatten();
        let attributes = attributes
            .map(|attribute| (attribute.key.as_ref().to_owned(), value(&attribute)))
            .collect();
        Self {
            name: start.local_name().as_ref().to_owned(),
            attributes,
            ..Self::default()
        }
    }
}

/// Whether the first element on `line` starts with `root`, such as `<TestRun`.
pub fn starts(line: &str, root: &str) -> bool {
    let mut rest = line.trim_start();
    for (opening, closing) in [("<?", "?>"), ("<!--", "-->")] {
        if rest.starts_with(opening) {
            rest = rest
                .split_once(closing)
                .map_or("", |(_, rest)| rest.trim_start());
        }
    }
    rest.strip_prefix(root)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '>']))
}

/// Gives `read` each document that starts with `root`, whatever chatter is around them.
pub fn each_document(
    source: &Source,
    root: &str,
    results: &mut Results,
    read: fn(&Element, &mut Results),
) {
    let mut input = source.content.utf8();
    while skip_to(root, &mut input) {
        match Element::read(&mut reader(root.as_bytes().chain(&mut input))) {
            Ok(document) => read(&document, results),
            Err(error) => return source.incomplete(results, error),
        }
    }
}

pub fn reader<R: BufRead>(input: R) -> Reader<R> {
    let mut reader = Reader::from_reader(input);
    reader.config_mut().allow_dangling_amp = true;
    reader
}

/// Consumes up to and including the next `root`.
pub fn skip_to(root: &str, input: &mut impl BufRead) -> bool {
    let mut matched = 0;
    input.bytes().map_while(Result::ok).any(|byte| {
        matched = if byte == root.as_bytes()[matched] {
            matched + 1
        } else {
            usize::from(byte == b'<')
        };
        matched == root.len()
    })
}

pub fn attribute(element: &BytesStart, key: &str) -> String {
    let found = element.try_get_attribute(key).ok().flatten();
    found.as_ref().map(value).unwrap_or_default()
}

/// Runners write references that XML forbids, and those are kept as written.
pub fn value(attribute: &Attribute) -> String {
    let value = attribute.normalized_value(XmlVersion::Implicit1_0);
    value
        .unwrap_or_else(|_| attribute.value.clone())
        .into_owned()
}

/// The text up to the end of the element that was just opened.
pub fn read_body(reader: &mut Reader<impl BufRead>) -> Result<String> {
    let (mut body, mut buffer, mut depth) = (String::new(), Vec::new(), 1);
    while depth > 0 {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Text(text) => body.push_str(&text.xml10_content()),
            Event::CData(text) => body.push_str(&text.xml10_content()),
            Event::GeneralRef(name) => {
                let written = format!("&{};", &*name);
                body.push_str(unescape(&written).as_deref().unwrap_or(&written));
            }
            Event::Eof => bail!("it is cut off"),
            _ => {}
        }
    }
    Ok(text::plain(&body).into_owned())
}
