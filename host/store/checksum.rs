//! The format of every checksummed file: the payload, followed by its 32-byte BLAKE3 hash.
//!
//! The hash comes last, so that the payload starts at offset 0 and can be mapped into memory.
//! Released versions stored `baseline.index` in this format, so it must not change.

use std::path::Path;

use anyhow::Result;

use super::files::{Durability, replace_file_with_parts};

/// Atomically writes `payload` and its checksum to `path`.
pub fn write(path: &Path, payload: &[u8], durability: Durability) -> Result<()> {
    let checksum = blake3::hash(payload);
    replace_file_with_parts(path, &[payload, checksum.as_bytes()], durability)
}

/// Takes the whole content of a file and returns its payload, or `None` if the file is damaged.
pub fn verify(mut content: Vec<u8>) -> Option<Vec<u8>> {
    let (payload, checksum) = content.split_last_chunk::<{ blake3::OUT_LEN }>()?;
    if blake3::hash(payload) != *checksum {
        return None;
    }
    content.truncate(payload.len());
    Some(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(payload: &[u8]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, payload, Durability::Unsynced).unwrap();
        std::fs::read(path).unwrap()
    }

    #[test]
    fn a_file_is_its_payload_and_then_the_hash() {
        for payload in [&b""[..], b"payload"] {
            let content = written(payload);
            assert_eq!(
                content,
                [payload, blake3::hash(payload).as_bytes()].concat()
            );
            assert_eq!(verify(content).unwrap(), payload);
        }
    }

    #[test]
    fn a_changed_byte_or_a_lost_end_is_detected() {
        let content = written(b"payload");
        for offset in 0..content.len() {
            let mut changed = content.clone();
            changed[offset] ^= 1;
            assert_eq!(verify(changed), None);
            assert_eq!(verify(content[..offset].to_vec()), None);
        }
    }
}
