//! Where a plugin or a pack comes from, as a config writes it.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use reqwest::Url;

use crate::hint::hinted;
use crate::model::is_loopback;

const FORMS: &str =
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
    /// A tag, or a manifest's digest.
    pub reference: String,
}

/// A source with a password or a token in it. It is a type of its own, so that its line is never quoted.
#[derive(Debug, thiserror::Error)]
#[error("a source must not hold a password, a token, or a query that could be one")]
pub struct HoldsCredentials;

impl Address {
    /// Anything else is a path, or a name.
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
        if url.as_ref().map_or_else(
            |_| {
                rest.split('/')
                    .next()
                    .is_some_and(|host| host.contains('@'))
            },
            holds_credentials,
        ) {
            let hint = "remove it, and use `docker login` for oci://, git's credential helper for git+, or ~/.netrc for https://";
            return Err(
                hinted("it would be written to goalpost.lock", hint).context(HoldsCredentials)
            );
        }
        let url =
            url.map_err(|error| hinted(format!("`{source}` is not a source: {error}"), FORMS))?;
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
                FORMS,
            )),
        }
    }

    fn parse_git(mut url: Url) -> Result<Self> {
        let decoded = |text: &str| {
            percent_encoding::percent_decode_str(text)
                .decode_utf8_lossy()
                .into_owned()
        };
        let fragment = decoded(url.fragment().unwrap_or_default());
        let parts = fragment
            .trim_start_matches("subdirectory=")
            .split('/')
            .filter(|part| !matches!(*part, "" | "."));
        let path = parts.collect::<Vec<_>>().join("/");
        let reference = url
            .path()
            .split_once('@')
            .map(|(repository, reference)| (repository.to_owned(), decoded(reference)));
        let reference = reference.map(|(repository, reference)| {
            url.set_path(&repository);
            reference
        });
        url.set_fragment(None);
        // These would make it an option or a refspec to git.
        let is_plain = |name: &String| {
            !name.is_empty() && !name.starts_with(['-', '+']) && !name.contains([':', '*', '^'])
        };
        if !reference.iter().all(is_plain)
            || path.split('/').any(|part| part == "..")
            || url.query().is_some()
        {
            return Err(hinted(
                format!("the ref or the path of {url} is not a plain one"),
                "write git+URL@REF#PATH",
            ));
        }
        Ok(Self::Git {
            url,
            reference,
            path,
        })
    }

    /// The source less its tag or ref.
    pub fn place(&self) -> String {
        match self {
            Self::Http(url) => format!("{}{}", url.origin().ascii_serialization(), url.path()),
            Self::Git { url, path, .. } => format!("git+{url}#{path}"),
            Self::Oci(image) => format!("oci://{}/{}", image.host, image.repository),
        }
    }

    /// Equal for two releases of one thing. A download has its version somewhere in its path.
    pub fn lineage(&self) -> String {
        match self {
            Self::Http(url) => format!(
                "{}{}",
                url.origin().ascii_serialization(),
                url.path()
                    .replace(|c: char| c.is_ascii_digit() || c == '.', "")
            ),
            _ => self.place(),
        }
    }

    /// Whether it is `prefix`, or lies under it. `oci://host/team` does not take in `oci://host/team-b`.
    pub fn is_under(&self, prefix: &str) -> bool {
        let (place, prefix) = (
            self.place().to_lowercase(),
            prefix.trim().trim_end_matches(['*', '/']).to_lowercase(),
        );
        let is_boundary = |rest: &str| {
            rest.is_empty() || rest.starts_with(['/', '#']) || rest.starts_with(".git#")
        };
        // A server that decodes an escaped slash would otherwise follow `..` out of the prefix.
        !place.contains("..%")
            && !place.contains("%2e")
            && place.strip_prefix(&prefix).is_some_and(is_boundary)
    }
}

fn holds_credentials(url: &Url) -> bool {
    // Tokens go by every name, so only the keys that forges use to pick a file are let through.
    const HARMLESS: [&str; 10] = [
        "at", "dl", "download", "inline", "path", "raw", "ref", "ref_type", "v", "version",
    ];
    // Over HTTP a token often stands where the user's name would.
    url.password().is_some()
        || (!url.username().is_empty() && url.scheme() != "ssh")
        || url
            .query_pairs()
            .any(|(key, _)| !HARMLESS.contains(&key.to_lowercase().as_str()))
}

impl Image {
    fn parse(text: &str) -> Result<Self> {
        // The grammar of the OCI distribution specification.
        static IMAGE: LazyLock<Regex> = LazyLock::new(|| {
            let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
            let pattern = format!(
                "^([^/]+)/({part}(?:/{part})*)(?::([A-Za-z0-9_][A-Za-z0-9_.-]*))?(?:@(sha256:[0-9a-f]{{64}}))?$"
            );
            Regex::new(&pattern).expect("a valid pattern")
        });
        let found = IMAGE.captures(text).ok_or_else(|| {
            hinted(
                format!("`oci://{text}` is not a registry's address"),
                "write oci://HOST/NAME:TAG, with NAME in lower case",
            )
        })?;
        let reference = found
            .get(4)
            .or(found.get(3))
            .map_or("latest", |reference| reference.as_str());
        Ok(Self {
            host: found[1].to_lowercase(),
            repository: found[2].to_owned(),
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
