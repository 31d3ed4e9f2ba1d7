//! A metric's values as the points of a small chart.

use serde_json::Number;

const WIDTH: f64 = 100.0;
const HEIGHT: f64 = 24.0;
/// About one a pixel.
const MAX_POINTS: usize = 200;

/// For an SVG `polyline` in a box of 100 by 24.
pub fn points(values: &[(u32, Number)]) -> String {
    let kept = values
        .iter()
        .step_by(values.len().div_ceil(MAX_POINTS).max(1))
        .chain(values.last());
    let kept: Vec<(f64, f64)> = kept
        .map(|(turn, value)| (f64::from(*turn), value.as_f64().unwrap_or_default()))
        .collect();
    let share = |value: f64, of: fn(&(f64, f64)) -> f64| {
        let (low, high) = kept
            .iter()
            .map(of)
            .fold((f64::MAX, f64::MIN), |(low, high), value| {
                (low.min(value), high.max(value))
            });
        if high > low {
            (value - low) / (high - low)
        } else {
            0.5
        }
    };
    let place = |(turn, value): &(f64, f64)| {
        format!(
            "{:.1},{:.1}",
            share(*turn, |point| point.0) * WIDTH,
            (1.0 - share(*value, |point| point.1)) * HEIGHT
        )
    };
    kept.iter().map(place).collect::<Vec<_>>().join(" ")
}

#[test]
fn fills_its_box() {
    assert_eq!(
        points(&[(0, 12.into()), (1, 6.into()), (4, 0.into())]),
        "0.0,0.0 25.0,12.0 100.0,24.0 100.0,24.0"
    );
}
