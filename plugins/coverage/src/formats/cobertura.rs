//! Cobertura XML. Its rates are rounded and its methods repeat their class's lines, so lines are counted by number.

use std::{io::BufRead, mem};

use goalpost_sdk::{
    Context, Locator, Result,
    xml::{self, Node},
};

use crate::{
    measure::{File, Files},
    scope::Scope,
};

/// False for Clover's format, which has the same root.
pub fn read(input: impl BufRead, scope: &Scope, files: &mut Files) -> Result<bool> {
    let (mut sources, mut class, mut file) = (Vec::new(), None, File::default());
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
                        .entry(path(&name, &sources, scope))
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

/// A file's name starts at one of the report's source folders, and the report does not say which.
fn path(name: &str, sources: &[String], scope: &Scope) -> String {
    let under = |source: &String| Locator::tidy(&format!("{source}/{name}"));
    match sources {
        _ if Locator::is_absolute(name) => Locator::tidy(name),
        [only] => under(only),
        _ => {
            let known = sources
                .iter()
                .map(under)
                .filter_map(|path| Some((scope.locator.find(&path, "")?, path)));
            // A path that ends with the whole of a file's path beats one that only ends as that file does.
            let best = known.min_by_key(|(file, path)| !path.ends_with(file));
            match (best, sources.first()) {
                (Some((_, path)), _) => path,
                // The bare name could be taken for a granted file in any folder.
                (None, Some(first)) if !scope.is_whole_report => under(first),
                (None, _) => Locator::tidy(name),
            }
        }
    }
}
