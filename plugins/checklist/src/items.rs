//! The task list items of one Markdown file.

use goalpost_sdk::text::LineCounter;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
pub struct Item {
    /// Its first paragraph, without markup.
    pub text: String,
    pub line: usize,
    pub done: bool,
}

pub fn parse(markdown: &str) -> Vec<Item> {
    // `CommonMark` ends a line at a lone carriage return too.
    let markdown = markdown.replace('\r', "\n");
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES;
    let mut events = Parser::new_ext(&markdown, options).into_offset_iter();
    let mut lines = LineCounter::new(&markdown);
    let mut items = Vec::new();
    while let Some((event, span)) = events.next() {
        if let Event::TaskListMarker(done) = event {
            let text = first_paragraph(events.by_ref().map(|(event, _)| event));
            items.push(Item { text, line: lines.line_at(span.start), done });
        }
    }
    items
}

fn first_paragraph<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let mut text = String::new();
    for event in events {
        match event {
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            Event::SoftBreak | Event::HardBreak | Event::InlineHtml(_) => text.push(' '),
            Event::Start(Tag::Paragraph | Tag::Heading { .. }) if text.is_empty() => {}
            Event::Start(tag) if is_inline(tag.to_end()) => {}
            Event::End(tag) if is_inline(tag) => {}
            _ => break,
        }
    }
    text
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}
