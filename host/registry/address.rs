//! Parses the remote source of a plugin or a pack, as a config writes it.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use reqwest::Url;

use super::http::redacted;
use crate::hint::hinted;
use crate::model::is_loopback;

const SYNTAX_HINT: &str =
    "write a path, https://HOST/FILE, git+URL[@REF][#PATH] or oci://HOST/NAME[:TAG]";

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Http(Url),
    Git {
        url: Url,
        reference: Option<String>,
        path: String,
    },
    Oci(Image),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub host: String,
    pub repository: String,
    /// This is either a tag or the digest of a manifest.
    pub reference: String,
}

/// The error for a source that holds a password or a token. Callers look for this type, so that
/// they do not quote the config line that has the secret.
#[derive(Debug, thiserror::Error)]
#[error("a source must not hold a password, a token, or a query that could be one")]
pub struct HoldsCredentials;

impl Address {
    /// Whether `source` is meant as a URL. Any other source is a path or the name of a plugin.
    pub fn is_remote(source: &str) -> bool {
        source.contains("://") || source.starts_with("git+") || source.starts_with("git@")
    }

    pub fn parse(source: &str) -> Result<Self> {
        let source = source.trim();
        let Some((scheme, rest)) = source.split_once("://") else {
            return Err(hinted(
                format!("`{source}` is not a URL"),
                "write it like git+ssh://git@HOST/REPOSITORY.git@REF#PATH",
            ));
        };
        let scheme = scheme.to_ascii_lowercase();
        let url = Url::parse(&format!("{}://{rest}", scheme.trim_start_matches("git+")));
        let has_credentials = match &url {
            Ok(url) => holds_credentials(url),
            Err(_) => rest
                .split('/')
                .next()
                .is_some_and(|host| host.contains('@')),
        };
        if has_credentials {
            let error = hinted(
                "it would be written to goalpost.lock",
                "remove it, and use `docker login` for oci://, git's credential helper for git+, \
                 or ~/.netrc for https://",
            );
            return Err(error.context(HoldsCredentials));
        }
        let url = url
            .map_err(|error| hinted(format!("`{source}` is not a source: {error}"), SYNTAX_HINT))?;
        match scheme.as_str() {
            "oci" => Image::parse(rest).map(Self::Oci),
            "http" | "git+http" if !is_loopback(&url) => Err(hinted(
                format!("`{source}` uses plain HTTP, which is only for loopback"),
                "use https; SSL_CERT_FILE names a private certificate authority",
            )),
            "https" | "http" => Ok(Self::Http(url)),
            "git+https" | "git+http" | "git+ssh" | "git+file" => Self::parse_git(url),
            _ => Err(hinted(
                format!("`{scheme}://` is not a kind of source"),
                SYNTAX_HINT,
            )),
        }
    }

    fn parse_git(mut url: Url) -> Result<Self> {
        let fragment = percent_decode(url.fragment().unwrap_or_default());
        url.set_fragment(None);
        let path_parts: Vec<&str> = fragment
            .trim_start_matches("subdirectory=")
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        let mut reference = None;
        if let Some((repository, name)) = url.path().to_owned().split_once('@') {
            reference = Some(percent_decode(name));
            url.set_path(repository);
        }
        let is_plain = reference.as_deref().is_none_or(is_plain_reference)
            && !path_parts.contains(&"..")
            && url.query().is_none();
        if !is_plain {
            return Err(hinted(
                format!("the ref or the path of {url} is not a plain one"),
                "write git+URL@REF#PATH",
            ));
        }
        Ok(Self::Git {
            url,
            reference,
            path: path_parts.join("/"),
        })
    }

    /// Returns the source without its tag or its ref.
    pub fn without_reference(&self) -> String {
        match self {
            Self::Http(url) => redacted(url),
            Self::Git { url, path, .. } => format!("git+{url}#{path}"),
            Self::Oci(image) => format!("oci://{}/{}", image.host, image.repository),
        }
    }

    /// Returns a key that is the same for every version of one plugin or pack. A plain URL has its
    /// version somewhere in its path, so all digits and dots are dropped from that.
    pub(super) fn without_version(&self) -> String {
        let Self::Http(url) = self else {
            return self.without_reference();
        };
        let mut key = url.origin().ascii_serialization();
        key.extend(
            url.path()
                .chars()
                .filter(|c| !c.is_ascii_digit() && *c != '.'),
        );
        key
    }

    /// Whether the source is `prefix` or lies under it. Only whole names match, so
    /// `oci://host/team-b` is not under `oci://host/team`.
    pub fn is_under(&self, prefix: &str) -> bool {
        let source = self.without_reference().to_lowercase();
        // A server that decodes an escaped slash or dot would follow `..` out of the prefix.
        if source.contains("..%") || source.contains("%2e") {
            return false;
        }
        let prefix = prefix.trim().trim_end_matches(['*', '/']).to_lowercase();
        source.strip_prefix(&prefix).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(['/', '#']) || rest.starts_with(".git#")
        })
    }
}

fn percent_decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

/// Whether git will read `name` as a ref, and not as an option or a refspec.
fn is_plain_reference(name: &str) -> bool {
    !name.is_empty() && !name.starts_with(['-', '+']) && !name.contains([':', '*', '^'])
}

fn holds_credentials(url: &Url) -> bool {
    // A token can have any name in a query, so only the keys by which code hosts select a file are
    // allowed.
    const HARMLESS: [&str; 10] = [
        "at", "dl", "download", "inline", "path", "raw", "ref", "ref_type", "v", "version",
    ];
    // Over HTTP, a token is often passed as the user name.
    url.password().is_some()
        || (!url.username().is_empty() && url.scheme() != "ssh")
        || url
            .query_pairs()
            .any(|(key, _)| !HARMLESS.contains(&key.to_lowercase().as_str()))
}

impl Image {
    pub fn is_named_by_digest(&self) -> bool {
        self.reference.starts_with("sha256:")
    }

    pub fn is_on_docker_hub(&self) -> bool {
        matches!(
            self.host.as_str(),
            "docker.io" | "index.docker.io" | "registry-1.docker.io"
        )
    }

    /// Returns the host that requests go to. Docker Hub has several names, but only one for its
    /// API.
    pub fn api_host(&self) -> &str {
        if self.is_on_docker_hub() {
            "registry-1.docker.io"
        } else {
            &self.host
        }
    }

    /// Returns the repository's name in requests. Docker Hub keeps one-word names under `library/`.
    pub fn api_name(&self) -> String {
        if self.is_on_docker_hub() && !self.repository.contains('/') {
            format!("library/{}", self.repository)
        } else {
            self.repository.clone()
        }
    }

    fn parse(text: &str) -> Result<Self> {
        // This is the grammar of the OCI distribution specification.
        static IMAGE: LazyLock<Regex> = LazyLock::new(|| {
            let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
            let repository = format!("(?<repository>{part}(?:/{part})*)");
            let tag = "(?<tag>[A-Za-z0-9_][A-Za-z0-9_.-]*)";
            let digest = "(?<digest>sha256:[0-9a-f]{64})";
            let pattern = format!("^(?<host>[^/]+)/{repository}(?::{tag})?(?:@{digest})?$");
            Regex::new(&pattern).expect("a valid pattern")
        });
        let found = IMAGE.captures(text).ok_or_else(|| {
            hinted(
                format!("`oci://{text}` is not a registry's address"),
                "write oci://HOST/NAME:TAG, with NAME in lower case",
            )
        })?;
        let reference = found
            .name("digest")
            .or(found.name("tag"))
            .map_or("latest", |reference| reference.as_str());
        Ok(Self {
            host: found["host"].to_lowercase(),
            repository: found["repository"].to_owned(),
            reference: reference.to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form() {
        let git = |url: &str, reference: Option<&str>, path: &str| Address::Git {
            url: url.parse().unwrap(),
            reference: reference.map(str::to_owned),
            path: path.to_owned(),
        };
        let oci = |reference: &str| {
            Address::Oci(Image {
                host: "h:5000".to_owned(),
                repository: "a/b-c".to_owned(),
                reference: reference.to_owned(),
            })
        };
        let digest = format!("sha256:{}", "0".repeat(64));
        for (source, address) in [
            (
                "git+ssh://git@h/r.git@release/1#packs/my pack/",
                git("ssh://git@h/r.git", Some("release/1"), "packs/my pack"),
            ),
            (
                "git+https://h/r#subdirectory=a",
                git("https://h/r", None, "a"),
            ),
            ("OCI://H:5000/a/b-c", oci("latest")),
            ("oci://h:5000/a/b-c:1.2", oci("1.2")),
            (&format!("oci://h:5000/a/b-c:1@{digest}"), oci(&digest)),
            (
                "http://[::1]/a?ref=1",
                Address::Http("http://[::1]/a?ref=1".parse().unwrap()),
            ),
        ] {
            assert_eq!(Address::parse(source).unwrap(), address);
        }
    }

    #[test]
    fn refuses_what_is_unsafe_and_repeats_no_credential() {
        for source in [
            "http://example.com/a",
            "git+http://example.com/a",
            "git://h/r",
            "git+ext://sh",
            "git@h:r.git",
            "oci://h",
            "oci://h/A",
            "oci://h/a/../b",
            "git+https://h/r@--upload-pack=x",
            "git+https://h/r#../a",
            "https://u:hunter2@h/a",
            "https://hunter2@h/a",
            "https://h/a?Access_Token=hunter2",
            "https://h/a?ref=1&jwt=hunter2",
            "oci://u:hunter2@h/a",
            "git+https://u:hunter2@h/r",
            "https://u:hunter2@h:port/a",
        ] {
            assert!(
                !format!("{:#}", Address::parse(source).unwrap_err()).contains("hunter2"),
                "{source}"
            );
        }
    }

    #[test]
    fn a_prefix_ends_at_a_whole_name() {
        for (source, prefix, under) in [
            ("oci://h/team/a:1", "oci://h/team/", true),
            ("oci://h/team:1", "oci://h/team", true),
            ("oci://h/team-b/a", "oci://h/team", false),
            ("oci://h.evil/a", "oci://h", false),
            ("https://h/team/../other/a", "https://h/team", false),
            ("https://h/team/..%2fother/a", "https://h/team", false),
            ("git+https://h/r.git@v1#a", "git+https://h/r", true),
            ("git+ssh://h@evil/r", "git+ssh://h", false),
        ] {
            assert_eq!(
                Address::parse(source).unwrap().is_under(prefix),
                under,
                "{source}"
            );
        }
    }
}
