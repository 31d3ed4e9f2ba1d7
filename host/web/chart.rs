//! A metric's values as the points of a small chart.

use serde_json::Number;

const WIDTH: f64 = 100.0;
const HEIGHT: f64 = 24.0;
/// This is about one point for each pixel.
const MAX_POINTS: usize = 200;

/// The `points` of an SVG `polyline`, in a box of 100 by 24.
pub fn points(values: &[(u32, Number)]) -> String {
    let step = values.len().div_ceil(MAX_POINTS).max(1);
    let sampled = values.iter().step_by(step).chain(values.last());
    let turns = scaled(sampled.clone().map(|(turn, _)| f64::from(*turn)).collect());
    let heights = scaled(
        sampled
            .map(|(_, value)| value.as_f64().unwrap_or_default())
            .collect(),
    );
    // SVG's y axis points down.
    let point = |(x, y): (f64, f64)| format!("{:.1},{:.1}", x * WIDTH, (1.0 - y) * HEIGHT);
    turns.zip(heights).map(point).collect::<Vec<_>>().join(" ")
}

/// Maps the lowest value to 0 and the highest to 1. Equal values all go in the middle.
fn scaled(values: Vec<f64>) -> impl Iterator<Item = f64> {
    let low = values.iter().copied().fold(f64::MAX, f64::min);
    let high = values.iter().copied().fold(f64::MIN, f64::max);
    values.into_iter().map(move |value| {
        if high > low {
            (value - low) / (high - low)
        } else {
            0.5
        }
    })
}

#[test]
fn fills_its_box() {
    assert_eq!(
        points(&[(0, 12.into()), (1, 6.into()), (4, 0.into())]),
        "0.0,0.0 25.0,12.0 100.0,24.0 100.0,24.0"
    );
}
