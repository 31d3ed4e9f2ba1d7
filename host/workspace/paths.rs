//! Converts and classifies paths in the workspace.
//!
//! A "raw" path is the bytes on disk. Any other path is text, in which bytes that are not UTF-8 are
//! written as `\xNN`.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub fn escape(raw_path: &[u8]) -> String {
    let mut path = String::with_capacity(raw_path.len());
    for chunk in raw_path.utf8_chunks() {
        path.push_str(chunk.valid());
        path.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    path
}

pub fn path_text(path: &Path) -> String {
    escape(path_bytes(path))
}

pub fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub fn as_path(raw_path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(raw_path))
}

/// Returns whether `path` is `folder` or lies in it. The empty path is the root.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Returns whether a file of this name usually holds keys or passwords.
pub fn is_secret(path: &str) -> bool {
    let name = lowercase_file_name(path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    match extension {
        "example" | "sample" | "template" | "dist" | "pub" => false,
        "env" | "envrc" | "pem" | "key" | "p12" | "pfx" | "ppk" | "jks" | "keystore"
        | "tfstate" => true,
        _ => is_secret_name(&name) || path.ends_with(".aws/credentials"),
    }
}

fn is_secret_name(name: &str) -> bool {
    let is_login = matches!(
        name,
        ".netrc"
            | ".pgpass"
            | ".pypirc"
            | ".npmrc"
            | ".git-credentials"
            | ".htpasswd"
            | "credentials.json"
    );
    let is_ssh_key = matches!(
        name,
        "id_rsa" | "id_dsa" | "id_ecdsa" | "id_ecdsa_sk" | "id_ed25519" | "id_ed25519_sk"
    );
    is_login || is_ssh_key || name.starts_with(".env.")
}

/// This runs for every file, so it allocates only for a name that has a capital letter.
fn lowercase_file_name(path: &str) -> Cow<'_, str> {
    let start = memchr::memrchr(b'/', path.as_bytes()).map_or(0, |slash| slash + 1);
    let name = &path[start..];
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(name.to_ascii_lowercase())
    } else {
        Cow::Borrowed(name)
    }
}
