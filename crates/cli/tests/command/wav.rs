//! WAV files built byte by byte, as recorders write them.

use ormia_core::Frame;

const PCM_GUID: [u8; 12] = [0, 0, 0x10, 0, 0x80, 0, 0, 0xaa, 0, 0x38, 0x9b, 0x71];
const B_FORMAT_GUID: [u8; 12] = [0x21, 0x07, 0xd3, 0x11, 0x86, 0x44, 0xc8, 0xc1, 0xca, 0, 0, 0];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Extensible,
    BFormat,
}

#[derive(Clone)]
pub struct Wav {
    pub samples: Vec<f32>,
    pub channels: u16,
    pub rate: u32,
    pub bits: u16,
    pub is_float: bool,
    pub kind: Kind,
    pub mask: u32,
    pub chunks: Vec<u8>,
}

pub fn chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
}

pub fn bext(description: &str, time_reference: u64) -> Vec<u8> {
    let mut body = vec![0; 602];
    body[..description.len()].copy_from_slice(description.as_bytes());
    body[338..346].copy_from_slice(&time_reference.to_le_bytes());
    chunk(b"bext", &body)
}

impl Wav {
    pub fn new(samples: &[f32], channels: u16) -> Self {
        let (samples, kind) = (samples.into(), Kind::Plain);
        Self { samples, channels, rate: super::RATE, bits: 24, is_float: false, kind, mask: 0, chunks: Vec::new() }
    }

    pub fn of(audio: &[Frame]) -> Self {
        Self::new(audio.as_flattened(), 4)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (code, frame_bytes) = (if self.is_float { 3u16 } else { 1 }, self.channels * self.bits / 8);
        let mut format =
            [if self.kind == Kind::Plain { code } else { 0xfffe }, self.channels].map(u16::to_le_bytes).concat();
        format.extend([self.rate, self.rate * u32::from(frame_bytes)].map(u32::to_le_bytes).concat());
        format.extend([frame_bytes, self.bits].map(u16::to_le_bytes).concat());
        if self.kind != Kind::Plain {
            format.extend(
                [22, self.bits, self.mask as u16, (self.mask >> 16) as u16, code, 0].map(u16::to_le_bytes).concat(),
            );
            format.extend(if self.kind == Kind::BFormat { B_FORMAT_GUID } else { PCM_GUID });
        }
        let encode = |&sample: &f32| match (self.is_float, self.bits) {
            (true, 32) => sample.to_le_bytes().to_vec(),
            (true, _) => f64::from(sample).to_le_bytes().to_vec(),
            (_, bits) => ((sample * 2f32.powi(31)) as i32).to_le_bytes()[4 - usize::from(bits / 8)..].to_vec(),
        };
        let data: Vec<u8> = self.samples.iter().flat_map(encode).collect();
        chunk(
            b"RIFF",
            &[b"WAVE".to_vec(), chunk(b"fmt ", &format), self.chunks.clone(), chunk(b"data", &data)].concat(),
        )
    }
}
