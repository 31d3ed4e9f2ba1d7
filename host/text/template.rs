//! Fills in a text template.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

/// Renders a Jinja `template`. Nothing in `values` is escaped, so quote untrusted text first.
pub fn render(template: &str, values: &impl Serialize) -> String {
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .build()
        .expect("the default delimiters");
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(syntax);
    environment
        .render_str(template, Serde(values))
        .expect("a test fills in each template")
}
