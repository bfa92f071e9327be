//! Matrix products and transposes, with a vector in each lane.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::simd::{Lanes, level};

/// Sets each `output[i]` to `offset + Σ weights[k] × input[k]`, or to `floor` if that is more,
/// where `row(i)` gives the weights and the offset.
pub fn multiply<'a, const N: usize>(
    row: impl Fn(usize) -> (&'a [f32], f32),
    input: &[Lanes<N>],
    output: &mut [Lanes<N>],
    floor: f32,
) {
    dispatch!(level(), simd => multiply_in_tiles(simd, &row, input, output, floor));
}

/// Turns 16 lanes of up to 16 `rows`, from lane `first` on, into a row for each lane.
pub fn transpose<const N: usize>(rows: &[Lanes<N>], first: usize, columns: &mut [Lanes<16>; 16]) {
    dispatch!(level(), simd => transpose_by_halves(simd, rows, first, columns));
}

#[inline(always)]
fn transpose_by_halves<S: Simd, const N: usize>(
    simd: S,
    rows: &[Lanes<N>],
    first: usize,
    columns: &mut [Lanes<16>; 16],
) {
    let mut square = [f32x16::splat(simd, 0.0); 16];
    for (line, row) in square.iter_mut().zip(rows) {
        *line = f32x16::from_slice(simd, &row[first..first + 16]);
    }
    for _ in 0..4 {
        let before = square;
        for index in 0..8 {
            (square[2 * index], square[2 * index + 1]) = before[index].interleave(before[index + 8]);
        }
    }
    for (line, column) in square.iter().zip(columns) {
        line.store_slice(&mut column.0);
    }
}

/// Eight to twelve sums at a time keep both multipliers of a core busy, and fit the registers of every CPU.
#[inline(always)]
fn multiply_in_tiles<'a, S: Simd, const N: usize>(
    simd: S,
    row: &impl Fn(usize) -> (&'a [f32], f32),
    input: &[Lanes<N>],
    output: &mut [Lanes<N>],
    floor: f32,
) {
    let mut done = 0;
    if N.is_multiple_of(2 * S::f32s::LEN) {
        // Two fours are quicker than a six and two ones.
        let sixes = if output.len() % 6 == 2 { output.len().saturating_sub(8) } else { output.len() };
        done = multiply_rows::<S, N, 6, 2>(simd, row, input, &mut output[..sixes], floor, done);
        done = multiply_rows::<S, N, 4, 2>(simd, row, input, output, floor, done);
        done = multiply_rows::<S, N, 1, 2>(simd, row, input, output, floor, done);
    } else {
        done = multiply_rows::<S, N, 8, 1>(simd, row, input, output, floor, done);
        done = multiply_rows::<S, N, 4, 1>(simd, row, input, output, floor, done);
    }
    multiply_rows::<S, N, 1, 1>(simd, row, input, output, floor, done);
}

/// Fills `ROWS` outputs at a time from `first` on, and returns the first one left over.
#[inline(always)]
fn multiply_rows<'a, S: Simd, const N: usize, const ROWS: usize, const WIDTH: usize>(
    simd: S,
    row: &impl Fn(usize) -> (&'a [f32], f32),
    input: &[Lanes<N>],
    output: &mut [Lanes<N>],
    floor: f32,
    mut first: usize,
) -> usize {
    let len = S::f32s::LEN;
    while first + ROWS <= output.len() {
        let mut weights: [&[f32]; ROWS] = [&[]; ROWS];
        let mut offsets = [0.0; ROWS];
        for r in 0..ROWS {
            let (row_weights, offset) = row(first + r);
            (weights[r], offsets[r]) = (&row_weights[..input.len()], offset);
        }
        for tile in 0..N / (WIDTH * len) {
            let lanes = |w: usize| (tile * WIDTH + w) * len..(tile * WIDTH + w + 1) * len;
            // Kept in memory between tiles, since in registers the offsets would crowd out a sum.
            let mut sums = [[S::f32s::splat(simd, 0.0); WIDTH]; ROWS];
            for (sum, &offset) in sums.iter_mut().zip(std::hint::black_box(&offsets)) {
                *sum = [S::f32s::splat(simd, offset); WIDTH];
            }
            for (k, values) in input.iter().enumerate() {
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    for (w, sum) in sum.iter_mut().enumerate() {
                        *sum = S::f32s::from_slice(simd, &values[lanes(w)]).mul_add(weights[k], *sum);
                    }
                }
            }
            for (r, sum) in sums.iter().enumerate() {
                for (w, sum) in sum.iter().enumerate() {
                    sum.max(floor).store_slice(&mut output[first + r][lanes(w)]);
                }
            }
        }
        first += ROWS;
    }
    first
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    fn check_against_plain_sums<const N: usize>(rng: &mut StdRng) {
        let (inputs, outputs) = (rng.random_range(1..50), rng.random_range(1..30));
        let weights: Vec<f32> = (0..(inputs + 1) * outputs).map(|_| rng.random_range(-1.0..1.0)).collect();
        let input: Vec<_> = (0..inputs).map(|_| Lanes::<N>::from_fn(|_| rng.random_range(-1.0..1.0))).collect();
        let row = |unit: usize| (&weights[unit * inputs..], weights[inputs * outputs + unit]);
        for level in [Level::new(), Level::baseline()] {
            let mut output = vec![Lanes::ZERO; outputs];
            dispatch!(level, simd => multiply_in_tiles(simd, &row, &input, &mut output, 0.0));
            for (unit, lane) in (0..outputs).flat_map(|unit| (0..N).map(move |lane| (unit, lane))) {
                let sum: f32 = row(unit).0.iter().zip(&input).map(|(weight, x)| weight * x[lane]).sum();
                assert!((output[unit][lane] - (sum + row(unit).1).max(0.0)).abs() < 1e-4);
            }
        }
    }

    #[test]
    fn the_widest_and_the_narrowest_instructions_agree_with_plain_sums() {
        let mut rng = StdRng::seed_from_u64(0);
        for _ in 0..20 {
            check_against_plain_sums::<16>(&mut rng);
            check_against_plain_sums::<64>(&mut rng);
        }
    }
}
