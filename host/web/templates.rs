//! The page's templates, which escape every value.

use std::sync::LazyLock;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::Value;

const SOURCES: [(&str, &str); 5] = [
    ("base", include_str!("templates/base.html")),
    ("diff", include_str!("templates/diff.html")),
    ("goal", include_str!("templates/goal.html")),
    ("macros", include_str!("templates/macros.html")),
    ("page", include_str!("templates/page.html")),
];

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    for (name, source) in SOURCES {
        templates
            .add_template(name, source)
            .expect("a test draws it");
    }
    templates
});

pub(super) fn render(name: &str, values: &Value) -> Result<String> {
    Ok(TEMPLATES.get_template(name)?.render(Serde(values))?)
}
