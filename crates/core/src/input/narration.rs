//! A mix may hold narration or music in W alone. That upsets its balance, and is no fault.

use super::balance::{BINS, Tile};
use crate::dsp::simd::{Lanes, Vectors};

/// With this share of panned tiles, the signal is a mix and no microphone's.
const PANNED_SHARE: f32 = 0.1;
/// That share counts this many tiles, and starts with as many as `.1` that are not panned.
const TILES: (f32, f32) = (400.0, 10.0);
/// From these on, X, Y and Z are one signal, and W is that signal too.
const ONE_SIGNAL: f32 = 0.9995;
const COHERENT: f32 = 0.99;

#[derive(Debug, Clone, Default)]
pub struct Narration {
    /// Tiles in which X, Y and Z hold one signal, and W that and another.
    panned: f32,
    tiles: f32,
}

impl Narration {
    /// Takes each tile's shares of its power, and 1 for the bins that count. In a mix, gives 0 for those that may hold narration.
    #[inline(always)]
    pub fn mask(&mut self, &[ww, wy, wz, wx, yy, yz, yx, zz, zx, xx]: &Tile, counts: Lanes<BINS>) -> Lanes<BINS> {
        let [intensity, powers, products] =
            [(wx, wy, wz), (xx, yy, zz), (yz, yx, zx)].map(|(x, y, z)| Vectors { x, y, z });
        let (velocity, flow) = (xx + yy + zz, squared(&intensity));
        let purity = (squared(&powers) + squared(&products) * 2.0) / (velocity * velocity + 1e-12);
        // Wrong gains and dead channels leave W coherent with one signal. And W holds that at its proper level.
        let is_panned = Lanes::from_fn(|bin| {
            let (gain, coherence) = (flow[bin].sqrt() / velocity[bin], flow[bin] / (ww[bin] * velocity[bin]));
            f32::from(
                (purity[bin] > ONE_SIGNAL) & (coherence < COHERENT) & (ww[bin] > 0.5) & ((gain - 1.0).abs() < 0.5),
            )
        });
        let keep = 1.0 - counts.sum() / TILES.0;
        self.panned = self.panned * keep + (is_panned * counts).sum() + 1e-9;
        self.tiles = self.tiles * keep + counts.sum() + 1e-9;
        let is_mix = self.panned > PANNED_SHARE * (self.tiles + TILES.1);
        ww.map(|share| f32::from(!is_mix | ((share - 0.5).abs() < 0.005)))
    }
}

/// The floor keeps an empty channel's square from being denormal.
#[inline(always)]
fn squared(vectors: &Vectors<BINS>) -> Lanes<BINS> {
    let sizes = vectors.map(
        #[inline(always)]
        |axis| axis.map(f32::abs).max(1e-9),
    );
    sizes.dot(&sizes)
}
