//! Holds the native code of the bundled plugins, in a binary that `packaging/build.py` has built.

use std::io::Read;

use include_dir::Dir;

/// Each file is gzipped, and is named by the digest of its plugin.
#[cfg(feature = "precompiled")]
static FILES: Dir<'_> = include_dir::include_dir!("$GOALPOST_PRECOMPILED");
#[cfg(not(feature = "precompiled"))]
static FILES: Dir<'_> = Dir::new("", &[]);

pub fn find(digest: &str) -> Option<Vec<u8>> {
    let gzipped = FILES.get_file(digest)?.contents();
    let mut code = Vec::new();
    flate2::read::GzDecoder::new(gzipped)
        .read_to_end(&mut code)
        .ok()?;
    Some(code)
}
