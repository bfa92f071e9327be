//! Uncompressed, interleaved samples.

use std::{
    fs::File,
    io::{Read, Take},
};

use anyhow::Result;
use audioadapter_sample::sample::{BytesSample, RawSample};
use ormia_core::dsp::simd::vectorized;

use super::Decoder;

const READ_BYTES: usize = 1 << 16;

pub type Convert = fn(&[u8], &mut Vec<f32>);

pub fn convert<T: BytesSample + RawSample>(bytes: &[u8], samples: &mut Vec<f32>) {
    samples.resize(bytes.len() / T::BYTES_PER_SAMPLE, 0.0);
    vectorized(
        #[inline(always)]
        || {
            for (sample, bytes) in samples.iter_mut().zip(bytes.chunks_exact(T::BYTES_PER_SAMPLE)) {
                *sample = T::from_slice(bytes).to_scaled_float();
            }
        },
    );
}

pub fn decoder(data: Take<File>, frame_bytes: usize, convert: Convert) -> Box<dyn Decoder> {
    Box::new(Pcm { data, frame_bytes, convert, bytes: Vec::new() })
}

struct Pcm {
    data: Take<File>,
    frame_bytes: usize,
    convert: Convert,
    bytes: Vec<u8>,
}

impl Decoder for Pcm {
    fn decode(&mut self, samples: &mut Vec<f32>) -> Result<bool> {
        self.bytes.clear();
        let wanted = READ_BYTES.next_multiple_of(self.frame_bytes);
        self.bytes.reserve(wanted);
        let count = self.data.by_ref().take(wanted as u64).read_to_end(&mut self.bytes)?;
        (self.convert)(&self.bytes[..count - count % self.frame_bytes], samples);
        Ok(!samples.is_empty())
    }
}
