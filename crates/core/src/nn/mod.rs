//! What the networks share: their layers, their inputs and their files.

mod dense;
mod model_file;

use bytemuck::Pod;
pub use dense::Dense;
pub use model_file::Weights;

use crate::dsp::simd::Lanes;

/// A network's inputs are a struct of named features. This is how many rows of `N` lanes that holds.
pub(crate) const fn row_count<Features, const N: usize>() -> usize {
    size_of::<Features>() / size_of::<Lanes<N>>()
}

/// The features in the order of their fields, which is that of the first layer's weights.
#[inline(always)]
pub fn rows<const N: usize>(features: &impl Pod) -> &[Lanes<N>]
where
    Lanes<N>: Pod,
{
    bytemuck::cast_slice(std::slice::from_ref(features))
}

#[inline(always)]
pub(crate) fn debug_assert_finite<const N: usize>(inputs: &[Lanes<N>]) {
    debug_assert!(inputs.iter().all(|row| row.iter().all(|value| value.is_finite())), "a feature is not finite");
}
