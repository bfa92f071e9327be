//! A 4 × 4 Hermitian matrix for each bin of a tile.

use glam::Vec4;

use super::{Field, Real, Tile};
use crate::dsp::simd::{in_turn, vectorized};

const PAIRS: [(usize, usize); 6] = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)];

/// The real parts on and above the diagonal, and below it the imaginary parts of those above.
#[derive(Debug, Clone, Copy, Default)]
pub struct Hermitian([[Real; 4]; 4]);

impl Hermitian {
    #[inline(always)]
    fn get(&self, row: usize, column: usize) -> Tile {
        let (here, mirrored) = (self.0[row][column], self.0[column][row]);
        match row.cmp(&column) {
            std::cmp::Ordering::Less => Tile { re: here, im: mirrored },
            std::cmp::Ordering::Equal => Tile { re: here, im: Real::ZERO },
            std::cmp::Ordering::Greater => Tile { re: mirrored, im: here }.conjugate(),
        }
    }

    /// Off the diagonal.
    #[inline(always)]
    fn set(&mut self, row: usize, column: usize, value: Tile) {
        let (first, last, value) = if row < column { (row, column, value) } else { (column, row, value.conjugate()) };
        (self.0[first][last], self.0[last][first]) = (value.re, value.im);
    }

    #[inline(always)]
    pub fn outer(field: &Field) -> Self {
        let mut outer = Self::default();
        for channel in in_turn(0..4) {
            outer.0[channel][channel] = field[channel].power();
        }
        for (row, column) in in_turn(PAIRS) {
            outer.set(row, column, field[column].cross(field[row]));
        }
        outer
    }

    #[inline(always)]
    pub fn scaled(&self, scale: impl Into<Real>) -> Self {
        let (mut scaled, scale) = (Self::default(), scale.into());
        for (scaled, own) in in_turn(scaled.0.as_flattened_mut()).zip(self.0.as_flattened()) {
            *scaled = *own * scale;
        }
        scaled
    }

    #[inline(always)]
    pub fn add_scaled(&mut self, other: &Self, scale: impl Into<Real>) {
        let scale = scale.into();
        for (sum, part) in in_turn(self.0.as_flattened_mut()).zip(other.0.as_flattened()) {
            *sum += *part * scale;
        }
    }

    #[inline(always)]
    pub fn add_to_diagonal(&mut self, amount: impl Into<Real>) {
        let amount = amount.into();
        for channel in in_turn(0..4) {
            self.0[channel][channel] += amount;
        }
    }

    /// Adds `scale` times the outer product of `vector`.
    #[inline(always)]
    pub fn add_outer(&mut self, vector: Vec4, scale: Real) {
        let vector = vector.to_array();
        for (row, column) in in_turn(PAIRS).chain([(0, 0), (1, 1), (2, 2), (3, 3)]) {
            self.0[row][column] += scale * (vector[row] * vector[column]);
        }
    }

    #[inline(always)]
    pub fn trace(&self) -> Real {
        self.0[0][0] + self.0[1][1] + self.0[2][2] + self.0[3][3]
    }

    /// The trace of the product.
    #[inline(always)]
    pub fn inner(&self, other: &Self) -> Real {
        let mut sum = Real::ZERO;
        for (row, (own, other)) in in_turn(self.0.iter().zip(&other.0).enumerate()) {
            let all = own[0] * other[0] + own[1] * other[1] + own[2] * other[2] + own[3] * other[3];
            sum += all * 2.0 - own[row] * other[row];
        }
        sum
    }

    #[inline(always)]
    pub fn apply(&self, field: &Field) -> Field {
        let mut product = *field;
        for channel in in_turn(0..4) {
            product[channel] = field[channel] * self.0[channel][channel];
        }
        for (row, column) in in_turn(PAIRS) {
            let value = Tile { re: self.0[row][column], im: self.0[column][row] };
            product[row] = product[row] + value.times(field[column]);
            product[column] = product[column] + value.cross(field[row]);
        }
        product
    }

    /// With the determinant. It must be positive definite, with a trace near 1.
    pub fn inverse(&self) -> (Self, Real) {
        vectorized(
            #[inline(always)]
            || {
                let mut swept = *self;
                let determinant = swept.sweep::<0>() * swept.sweep::<1>() * swept.sweep::<2>() * swept.sweep::<3>();
                (swept.scaled(-1.0), determinant)
            },
        )
    }

    /// One step of Gauss-Jordan elimination that keeps the symmetry. Gives the pivot.
    #[inline(always)]
    fn sweep<const PIVOT: usize>(&mut self) -> Real {
        let pivot = self.0[PIVOT][PIVOT].max(1e-7);
        let (scale, [a, b, c]) = (1.0 / pivot, [(PIVOT + 1) % 4, (PIVOT + 2) % 4, (PIVOT + 3) % 4]);
        self.eliminate(a, b, PIVOT, scale);
        self.eliminate(b, c, PIVOT, scale);
        self.eliminate(c, a, PIVOT, scale);
        self.set(a, PIVOT, self.get(a, PIVOT) * scale);
        self.set(b, PIVOT, self.get(b, PIVOT) * scale);
        self.set(c, PIVOT, self.get(c, PIVOT) * scale);
        self.0[PIVOT][PIVOT] = scale * -1.0;
        pivot
    }

    /// From the diagonal in `row`, and from one element beside it.
    #[inline(always)]
    fn eliminate(&mut self, row: usize, column: usize, pivot: usize, scale: Real) {
        let own = self.get(row, pivot);
        self.0[row][row] = self.0[row][row] - own.power() * scale;
        self.set(row, column, self.get(row, column) - self.get(column, pivot).cross(own) * scale);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::isolate::power;

    #[test]
    fn the_inverse_undoes_the_matrix_and_gives_its_quadratic_form() {
        let mut rng = StdRng::seed_from_u64(0);
        let mut part = || Real::from_fn(|_| rng.random_range(-0.2..0.2));
        let mut field = || [(); 4].map(|()| Tile { re: part(), im: part() });
        for _ in 0..50 {
            let (mut matrix, vector) = (Hermitian::default(), field());
            (0..8).for_each(|_| matrix.add_scaled(&Hermitian::outer(&field()), 1.0));
            let (inverse, determinant) = matrix.inverse();
            let (solved, back) = (inverse.apply(&vector), inverse.apply(&matrix.apply(&vector)));
            assert!(power(&std::array::from_fn(|channel| back[channel] - vector[channel])).largest() < 1e-9);
            let form = (0..4).fold(Real::ZERO, |sum, channel| sum + vector[channel].in_phase(solved[channel]));
            assert!((inverse.inner(&Hermitian::outer(&vector)) / form - 1.0).map(f32::abs).largest() < 1e-4);
            assert!((inverse.inverse().1 * determinant - 1.0).map(f32::abs).largest() < 1e-3);
        }
    }
}
