//! Fills in a text template.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

/// Values are written as they are and never parsed as a template, so quote outside text first.
pub fn render(template: &str, values: &impl Serialize) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .build()
            .expect("the default delimiters"),
    );
    environment
        .render_str(template, Serde(values))
        .expect("a test fills in each template")
}
