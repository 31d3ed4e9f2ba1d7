//! Reads Cobertura XML. Its rates are rounded, and its methods repeat the lines of their class, so
//! the lines are counted by their numbers.

use std::mem;

use goalpost_sdk::{
    Context, LineScanner, Locator, Result,
    xml::{self, Node},
};

use super::Format;
use crate::{
    measure::{File, Files},
    scope::Scope,
};

pub const FORMAT: Format = Format {
    find_start: |line| xml::find_root(line, "coverage"),
    read,
    is_truncated: super::is_truncated_xml,
};

/// Returns false for Clover's format, which has the same root element.
fn read(input: &mut LineScanner, scope: &Scope, files: &mut Files) -> Result<bool> {
    let mut sources = Vec::new();
    let mut class = None;
    let mut file = File::default();
    let mut is_clover = false;
    xml::walk(input, |node| {
        match node {
            Node::Start(element) => match element.name() {
                "project" => is_clover = true,
                "class" => class = element.attribute("filename"),
                "line" if class.is_some() => {
                    let number = element
                        .attribute("number")
                        .and_then(|number| number.parse().ok());
                    let hits = element
                        .attribute("hits")
                        .and_then(|hits| hits.parse::<f64>().ok());
                    let (number, hits) = number
                        .zip(hits)
                        .context("a line lacks its `number` or `hits`")?;
                    file.add_line(number, hits > 0.0);
                }
                _ => {}
            },
            Node::End("source", folder) if !folder.is_empty() => sources.push(folder.to_owned()),
            Node::End("class", _) => {
                if let Some(name) = class.take() {
                    files
                        .entry(resolve_path(&name, &sources, scope))
                        .or_default()
                        .merge(mem::take(&mut file));
                }
            }
            Node::End(..) => {}
        }
        Ok(())
    })?;
    Ok(!is_clover)
}

/// Resolves a class's file name. It is relative to one of the report's source folders, and the
/// report does not say which.
fn resolve_path(name: &str, sources: &[String], scope: &Scope) -> String {
    if Locator::is_absolute(name) {
        return Locator::tidy(name);
    }
    let under = |source: &String| Locator::tidy(&format!("{source}/{name}"));
    if let [only] = sources {
        return under(only);
    }
    let in_workspace = sources
        .iter()
        .map(under)
        .filter_map(|path| Some((scope.locator.find(&path, "")?, path)));
    // A candidate that ends with a file's whole path is better than one that shares only a suffix
    // with it.
    let best = in_workspace.min_by_key(|(file, path)| !path.ends_with(file));
    match (best, sources.first()) {
        (Some((_, path)), _) => path,
        // The name gets a folder, because on its own it could match a granted file in any folder.
        (None, Some(first)) if !scope.is_whole_report => under(first),
        (None, _) => Locator::tidy(name),
    }
}
