//! Reads XML reports as a stream, so that a report may be larger than a plugin's memory.
//!
//! [`find_root`] finds where a document starts among other output, and [`walk`] visits its
//! elements.

use std::io::{BufRead, Read};

use quick_xml::{
    XmlVersion,
    escape::unescape,
    events::{BytesEnd, BytesStart, Event, attributes::Attribute},
};

use crate::{Blob, Result, bail};

/// What [`walk`] passes to its visitor.
pub enum Node<'a> {
    Start(Element<'a>),
    /// An element has ended. The fields are its name and the trimmed text after its last child.
    End(&'a str, &'a str),
}

/// The name and attributes of an element, as its start tag gives them.
pub struct Element<'a>(BytesStart<'a>);

impl Element<'_> {
    /// Returns the name without its namespace prefix.
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    pub fn attribute(&self, name: &str) -> Option<String> {
        let attribute = self.0.try_get_attribute(name).ok()??;
        Some(AttributeValue(attribute).decoded())
    }

    /// Calls `visit` with the name and value of each attribute. Malformed attributes are skipped.
    #[doc(hidden)]
    pub fn for_each_attribute(&self, mut visit: impl FnMut(&str, &AttributeValue)) {
        for attribute in self.0.attributes().with_checks(false).flatten() {
            let name = attribute.key.into_inner();
            visit(name, &AttributeValue(attribute));
        }
    }
}

/// Returns the offset at which a `root` element starts in `line`, if the line starts with a tag.
pub fn find_root(line: &str, root: &str) -> Option<usize> {
    if !line.trim_start().starts_with('<') {
        return None;
    }
    let ends_name = |next: char| next.is_whitespace() || "/>".contains(next);
    for (start, _) in line.match_indices('<') {
        if let Some(after_name) = line[start + 1..].strip_prefix(root)
            && after_name.chars().next().is_none_or(ends_name)
        {
            return Some(start);
        }
    }
    None
}

/// Visits one element and everything in it, and reads no further. It is an error if the input ends
/// before the element does.
pub fn walk(input: impl BufRead, mut visit: impl FnMut(Node) -> Result<()>) -> Result<()> {
    let mut reader = Reader::new(input);
    reader.parser.config_mut().expand_empty_elements = true;
    let mut text = String::new();
    let mut depth = 0_usize;
    loop {
        match reader.next_event()? {
            Event::Start(element) => {
                depth += 1;
                text.clear();
                visit(Node::Start(Element(element)))?;
            }
            Event::End(element) => {
                visit(Node::End(element.local_name().into_inner(), text.trim()))?;
                text.clear();
                depth -= 1;
                if depth == 0 {
                    return Ok(());
                }
            }
            Event::Text(part) => text.push_str(&part),
            Event::CData(part) => text.push_str(&part),
            Event::GeneralRef(name) => text.push_str(&resolve_entity(&name).unwrap_or_default()),
            _ => {}
        }
    }
}

// The items from here on serve the bundled plugins. They are hidden because they are not part of
// the SDK's stable API.

/// A pull parser, for a caller that chooses element by element whether to descend or to take the
/// text.
#[doc(hidden)]
pub struct Reader<R> {
    parser: quick_xml::Reader<R>,
    buffer: Vec<u8>,
}

#[doc(hidden)]
pub enum Token<'a> {
    Start(Element<'a>),
    /// A self-closing element, which no `End` follows.
    Empty(Element<'a>),
    End(EndTag<'a>),
    /// Text, a comment or a declaration.
    Other,
}

#[doc(hidden)]
pub struct EndTag<'a>(BytesEnd<'a>);

impl EndTag<'_> {
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }
}

#[doc(hidden)]
pub struct AttributeValue<'a>(Attribute<'a>);

impl AttributeValue<'_> {
    pub fn raw(&self) -> &str {
        &self.0.value
    }

    /// Resolves entity references. Test runners write references that XML forbids, so a value with
    /// one of those is returned as it was written.
    pub fn decoded(&self) -> String {
        match self.0.normalized_value(XmlVersion::Implicit1_0) {
            Ok(value) => value.into_owned(),
            Err(_) => self.raw().to_owned(),
        }
    }
}

impl<R: BufRead> Reader<R> {
    fn new(input: R) -> Self {
        let mut parser = quick_xml::Reader::from_reader(input);
        // Some tools do not escape `&` in the messages that they quote.
        parser.config_mut().allow_dangling_amp = true;
        Self {
            parser,
            buffer: Vec::new(),
        }
    }

    /// Callers stop at the end of the root element, so reaching the end of the input is an error.
    fn next_event(&mut self) -> Result<Event<'_>> {
        self.buffer.clear();
        match self.parser.read_event_into(&mut self.buffer)? {
            Event::Eof => bail!("it is cut off"),
            event => Ok(event),
        }
    }

    pub fn next_token(&mut self) -> Result<Token<'_>> {
        Ok(match self.next_event()? {
            Event::Start(element) => Token::Start(Element(element)),
            Event::Empty(element) => Token::Empty(Element(element)),
            Event::End(tag) => Token::End(EndTag(tag)),
            _ => Token::Other,
        })
    }

    /// Reads to the end of the element that has just started, and returns all the text in it
    /// without colour codes. Unknown entities are kept as they were written.
    pub fn read_text(&mut self) -> Result<String> {
        let mut text = String::new();
        let mut depth = 1;
        while depth > 0 {
            match self.next_event()? {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                Event::Text(part) => text.push_str(&part.xml10_content()),
                Event::CData(part) => text.push_str(&part.xml10_content()),
                Event::GeneralRef(name) => match resolve_entity(&name) {
                    Some(resolved) => text.push_str(&resolved),
                    None => text.extend(["&", &name, ";"]),
                },
                _ => {}
            }
        }
        Ok(crate::text::plain(&text).into_owned())
    }
}

fn resolve_entity(name: &str) -> Option<String> {
    let reference = format!("&{name};");
    Some(unescape(&reference).ok()?.into_owned())
}

/// Calls `read` for each document in `content` that starts with `opening`, such as `<testsuite`,
/// and skips any other output around the documents. It stops at the first error.
#[doc(hidden)]
pub fn for_each_document(
    content: &Blob,
    opening: &str,
    mut read: impl FnMut(&mut Reader<&mut dyn BufRead>) -> Result<()>,
) -> Result<()> {
    let mut input = content.utf8();
    while skip_past(opening, &mut input) {
        // The search has consumed the opening, which the parser needs to see.
        let mut document = opening.as_bytes().chain(&mut input);
        read(&mut Reader::new(&mut document))?;
    }
    Ok(())
}

/// Consumes `input` up to and including the next `opening`, and returns whether there was one.
fn skip_past(opening: &str, input: &mut impl BufRead) -> bool {
    let mut matched = 0;
    for byte in input.bytes().map_while(Result::ok) {
        if byte == opening.as_bytes()[matched] {
            matched += 1;
        } else {
            matched = usize::from(byte == b'<');
        }
        if matched == opening.len() {
            return true;
        }
    }
    false
}

/// Returns whether any element in `content` ends. If none does, an XML file was truncated before it
/// showed which format it has.
#[doc(hidden)]
pub fn has_end_tag(content: &Blob) -> bool {
    content
        .lines()
        .any(|line| line.contains("</") || line.contains("/>"))
}
