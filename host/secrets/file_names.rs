//! Tells from a path alone whether a file is an env file, or is likely to have one beside it.
//!
//! These functions run for every file of a snapshot, so they reject most paths without allocating.

use super::names::is_among;

const TEMPLATE_WORDS: &str = "dist example sample schema template tmpl tpl";
/// A file such as `.env.js` is code or is encrypted, and is not a list of variables.
const OTHER_FORMATS: &str = "cfg cjs go gpg js json jsx md mjs php py rb rs swp ts tsx vault";

/// Whether `path` is an env file, or is a manifest, which often has an ignored env file beside it.
pub fn hints_at_env_file(path: &str) -> bool {
    let (_, name) = split_path(path);
    is_env_file(path) || is_manifest(name)
}

/// Whether `path` holds the real values of variables. A template such as `.env.example` does not.
pub fn is_env_file(path: &str) -> bool {
    let (folder, name) = split_path(path);
    let is_in_env_folder = is_env_folder(folder);
    if !is_in_env_folder && !may_be_env_name(name) {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let extension = name.rsplit('.').next().unwrap_or_default();
    let is_template = name
        .split(['.', '-', '_'])
        .any(|part| is_among(part, TEMPLATE_WORDS));
    if is_template || is_among(extension, OTHER_FORMATS) {
        return false;
    }
    let has_env_part = [".env.", ".env-", ".env_", ".envrc", ".dev.vars"]
        .iter()
        .any(|part| name.contains(part));
    let has_env_extension = name.contains('.') && is_among(extension, "env flaskenv renviron");
    let has_env_name = is_among(
        &name,
        ".secrets .prod.vars env.list env.local env.dev env.prod env.production",
    );
    is_in_env_folder || has_env_part || has_env_extension || has_env_name
}

/// Whether a file of this `name` marks the root of a package or a service.
pub fn is_manifest(name: &str) -> bool {
    let is_listed = matches!(
        name,
        "package.json"
            | "pyproject.toml"
            | "requirements.txt"
            | "manage.py"
            | "go.mod"
            | "Cargo.toml"
            | "Gemfile"
            | "composer.json"
            | "pom.xml"
            | "Dockerfile"
            | "docker-compose.yml"
            | "compose.yaml"
    );
    is_listed || name.starts_with(".env")
}

/// Splits `path` into its folder and its file name.
pub fn split_path(path: &str) -> (&str, &str) {
    match memchr::memrchr(b'/', path.as_bytes()) {
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => ("", path),
    }
}

fn is_env_folder(folder: &str) -> bool {
    let has_dot = memchr::memchr(b'.', folder.as_bytes()).is_some();
    has_dot
        && folder
            .split('/')
            .any(|part| matches!(part, ".env" | ".envs"))
}

/// Every name that [`is_env_file`] accepts contains one of these three strings.
fn may_be_env_name(name: &str) -> bool {
    name.as_bytes().array_windows::<3>().any(|window| {
        [b"env", b"var", b"sec"]
            .iter()
            .any(|part| window.eq_ignore_ascii_case(*part))
    })
}
