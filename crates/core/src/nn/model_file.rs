//! The file that holds a model's weights. `docs/models.md` gives its format.

use crate::Error;

const MAGIC: &[u8] = b"ORMIAMDL";
const VERSION: u32 = 1;
const MAX_BYTES: usize = 16 << 20;

/// A model that can be stored. Its `Default` has every array at the right length.
pub trait Weights: Default + Clone {
    const NAME: &'static str;

    /// In the order of the file.
    fn arrays(&mut self) -> Vec<&mut Vec<f32>>;

    fn to_bytes(&self) -> Vec<u8> {
        let arrays: Vec<Vec<f32>> = self.clone().arrays().into_iter().map(std::mem::take).collect();
        let body = bincode::encode_to_vec((Self::NAME, arrays), bincode::config::standard()).expect("plain numbers");
        [MAGIC, &VERSION.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (name, arrays) = decode(bytes)?;
        if name != Self::NAME {
            return Err(Error::WrongModel { found: name, expected: Self::NAME });
        }
        let mut model = Self::default();
        if !model.arrays().iter().map(|array| array.len()).eq(arrays.iter().map(Vec::len)) {
            return Err(Error::DamagedModel("its layers have the wrong sizes"));
        }
        if !arrays.iter().flatten().all(|weight| weight.is_finite()) {
            return Err(Error::DamagedModel("a weight is not a finite number"));
        }
        model.arrays().into_iter().zip(arrays).for_each(|(place, array)| *place = array);
        Ok(model)
    }
}

fn decode(bytes: &[u8]) -> Result<(String, Vec<Vec<f32>>), Error> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(Error::NotAModel)?;
    let (version, rest) = split_word(rest)?;
    if version != VERSION {
        return Err(Error::ModelVersion { found: version, supported: VERSION });
    }
    let (checksum, body) = split_word(rest)?;
    if checksum != crc32fast::hash(body) {
        return Err(Error::DamagedModel("its checksum is wrong"));
    }
    bincode::decode_from_slice(body, bincode::config::standard().with_limit::<MAX_BYTES>())
        .map(|(content, _)| content)
        .map_err(|_| Error::DamagedModel("its content cannot be decoded"))
}

fn split_word(bytes: &[u8]) -> Result<(u32, &[u8]), Error> {
    let (word, rest) = bytes.split_first_chunk().ok_or(Error::DamagedModel("it is cut short"))?;
    Ok((u32::from_le_bytes(*word), rest))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::{FullModel, Models, doa::phase::PhaseModel};

    #[test]
    fn weights_survive_a_round_trip() {
        let models = Models::embedded().unwrap();
        assert_eq!(FullModel::from_bytes(&models.full.to_bytes()).unwrap(), models.full);
        assert_eq!(PhaseModel::from_bytes(&models.phase.to_bytes()).unwrap(), models.phase);
    }

    #[test]
    fn any_flipped_bit_or_cut_is_an_error() {
        let bytes = FullModel::default().to_bytes();
        let mut rng = StdRng::seed_from_u64(0);
        for place in (0..32).chain((0..200).map(|_| rng.random_range(0..bytes.len()))) {
            let mut damaged = bytes.clone();
            damaged[place] ^= 1 << (place % 8);
            assert!(FullModel::from_bytes(&damaged).is_err());
            assert!(FullModel::from_bytes(&bytes[..place]).is_err());
        }
    }

    #[test]
    fn errors_name_the_cause() {
        let message = |bytes: &[u8]| FullModel::from_bytes(bytes).unwrap_err().to_string();
        assert_eq!(message(&PhaseModel::default().to_bytes()), "the file holds a `phase` model, not a `full` model");
        assert_eq!(message(b"RIFF"), "this is not an Ormia model file");
        assert!(message(b"ORMIAMDL\x09\0\0\0").contains("format version 9"));
        assert!(message(&FullModel::default().to_bytes()[..99]).contains("damaged"));
    }
}
