//! Measures the codebooks of a Vorbis setup header (Vorbis I, section 3.2.1), before anything is allocated for them.

use anyhow::{Context, Result, ensure};
use symphonia::core::io::{BitReaderRtl, ReadBitsRtl};

/// Entries times dimensions, over all books. The reference encoder's have under 200,000.
const MAX_VALUES: u64 = 1 << 22;

pub fn check(setup: &[u8]) -> Result<()> {
    let mut reader = BitReaderRtl::new(setup.strip_prefix(b"\x05vorbis").context("it has no setup")?);
    let (mut read, mut values) = (|bits: u32| reader.read_bits_leq32(bits), 0);
    for _ in 0..=read(8)? {
        let (_sync, dimensions, entries) = (read(24)?, read(16)?, read(24)?);
        values += u64::from(entries) * u64::from(dimensions.max(1));
        ensure!(values <= MAX_VALUES, "its codebooks are larger than any encoder's");
        let is_ordered = read(1)? == 1;
        if is_ordered {
            let (mut length, mut left) = (read(5)?, entries);
            while left > 0 {
                left = left
                    .checked_sub(read(left.ilog2() + 1)?)
                    .filter(|_| length < 32)
                    .context("a codebook overflows")?;
                length += 1;
            }
        } else {
            let is_sparse = read(1)? == 1;
            for _ in 0..entries {
                if !is_sparse || read(1)? == 1 {
                    read(5)?;
                }
            }
        }
        let lookup = read(4)?;
        if lookup > 0 {
            let (_least, _step, bits, _is_cumulative) = (read(32)?, read(32)?, read(4)? + 1, read(1)?);
            ensure!(dimensions > 0, "a codebook has no dimensions");
            let fits = |root: &u32| root.checked_pow(dimensions).is_some_and(|power| power <= entries);
            for _ in 0..if lookup == 1 { (1..).take_while(fits).count() as u32 } else { entries * dimensions } {
                read(bits)?;
            }
        }
    }
    Ok(())
}
