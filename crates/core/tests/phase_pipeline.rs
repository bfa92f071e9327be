//! The `phase` model's front end against SciPy. `fixtures/csd.py` made the expected values.

use ormia_core::doa::phase::{Welch, features};

const SAMPLES: usize = 5000;

fn sawtooth(k: usize, n: usize) -> f32 {
    let n = n % SAMPLES;
    ((n * n * k + 7919 * n) % 1009) as f32 / 1009.0 - 0.3
}

#[test]
fn cross_spectra_and_features_match_scipy() {
    let mut welch = Welch::new(40);
    for n in 0..SAMPLES {
        let [w, y, z, x] = [3, 5, 11, 17].map(|k| sawtooth(k, n));
        welch.push([w, y - w, z + 0.5 * sawtooth(3, n + 1), x + sawtooth(3, n + SAMPLES - 2)]);
    }
    for csd in [welch.whole().unwrap(), welch.recent(40).unwrap()] {
        let mut lines = include_str!("fixtures/csd.txt").lines();
        for (pair, phases) in csd.iter().zip(features(&csd).chunks(256)) {
            let real = pair.iter().step_by(8).map(|cross| cross.re).collect();
            let imaginary = pair.iter().step_by(8).map(|cross| cross.im).collect();
            let checks: [(Vec<f32>, f32); 3] =
                [(real, 1e-9), (imaginary, 1e-9), (phases.iter().copied().step_by(5).collect(), 1e-3)];
            for (found, tolerance) in checks {
                let expected: Vec<f32> = lines.next().unwrap().split(' ').map(|value| value.parse().unwrap()).collect();
                assert_eq!(found.len(), expected.len());
                for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
                    assert!((found - expected).abs() < tolerance, "at {index}: {found} against {expected}");
                }
            }
        }
    }
}
