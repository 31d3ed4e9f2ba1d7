//! XML reports whose facts are in elements and attributes, read as a stream.

use std::io::BufRead;

use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event},
};

use crate::{Result, bail};

pub enum Node<'a> {
    Start(Element<'a>),
    /// The end of the element of this name, with the text after its last child.
    End(&'a str, &'a str),
}

pub struct Element<'a>(BytesStart<'a>);

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    pub fn attribute(&self, name: &str) -> Option<String> {
        let attribute = self.0.try_get_attribute(name).ok()??;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0);
        Some(
            value
                .unwrap_or_else(|_| attribute.value.clone())
                .into_owned(),
        )
    }
}

/// Where a `root` element starts in a line of markup.
pub fn find_root(line: &str, root: &str) -> Option<usize> {
    if !line.trim_start().starts_with('<') {
        return None;
    }
    line.match_indices('<').map(|(at, _)| at).find(|at| {
        let after = line[at + 1..].strip_prefix(root);
        after.is_some_and(|after| {
            after
                .chars()
                .next()
                .is_none_or(|next| next.is_whitespace() || "/>".contains(next))
        })
    })
}

/// Visits one element and all that is in it, and reads no further. An element that is cut off is an error.
pub fn walk(input: impl BufRead, mut visit: impl FnMut(Node) -> Result<()>) -> Result<()> {
    let mut reader = Reader::from_reader(input);
    reader.config_mut().allow_dangling_amp = true;
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut text, mut depth) = (Vec::new(), String::new(), 0_usize);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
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
            Event::GeneralRef(name) => {
                text.push_str(&unescape(&format!("&{};", &*name)).unwrap_or_default())
            }
            Event::Eof => bail!("it is cut off"),
            _ => {}
        }
    }
}
