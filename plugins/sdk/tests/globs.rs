//! Runs the table of globs that the host and all three SDKs share.

use goalpost_sdk::PathGlobs;
use serde_json::Value;

#[test]
fn options_follow_the_table() {
    let table: Vec<Value> = serde_json::from_str(include_str!("../../../sdk/globs.json")).unwrap();
    for row in table {
        let parsed = serde_json::from_value::<PathGlobs>(row["globs"].clone());
        if let Some(reason) = row["refused"]
            .as_str()
            .or(row["refused-in-options"].as_str())
        {
            let message = parsed.unwrap_err().to_string();
            assert!(message.contains(reason), "{row}: {message}");
            continue;
        }
        let globs = parsed.unwrap();
        for (key, expected) in [("matches", true), ("misses", false)] {
            for path in row[key].as_array().unwrap() {
                assert_eq!(
                    globs.matches(path.as_str().unwrap()),
                    expected,
                    "{} on {path}",
                    row["globs"]
                );
            }
        }
    }
}
