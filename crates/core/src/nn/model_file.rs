//! The file that holds a model's weights. `docs/models.md` gives its format.

use super::Dense;
use crate::Error;

const MAGIC: &[u8] = b"ORMIAMDL";
const VERSION: u32 = 2;
const MAX_BYTES: usize = 16 << 20;

/// A model that can be stored. Its `Default` has every array at the right length.
pub trait Weights: Default + Clone {
    const NAME: &'static str;
    /// Weights fit only the inputs that they were trained on, so any change to those needs a new number.
    const FEATURE_VERSION: u32;

    fn layers(&self) -> impl Iterator<Item = &Dense>;

    /// In the order of the file.
    fn arrays(&mut self) -> Vec<&mut Vec<f32>>;

    fn to_bytes(&self) -> Vec<u8> {
        let arrays: Vec<Vec<f32>> = self.clone().arrays().into_iter().map(std::mem::take).collect();
        encode(Self::NAME, Self::FEATURE_VERSION, self.layers().map(Dense::size).collect(), arrays)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (Content { name, feature_version, layer_sizes, arrays }, mut model) = (decode(bytes)?, Self::default());
        if name != Self::NAME {
            return Err(Error::WrongModel { found: name, expected: Self::NAME });
        }
        if feature_version != Self::FEATURE_VERSION {
            return Err(Error::FeatureVersion { found: feature_version, supported: Self::FEATURE_VERSION });
        }
        let expected: Vec<_> = model.layers().map(Dense::size).collect();
        if let Some(found) = layer_sizes.filter(|sizes| *sizes != expected) {
            return Err(Error::LayerSizes { found, expected });
        }
        if !model.arrays().iter().map(|array| array.len()).eq(arrays.iter().map(Vec::len)) {
            return Err(Error::DamagedModel("its arrays do not fit its layers"));
        }
        if !arrays.iter().flatten().all(|weight| weight.is_finite()) {
            return Err(Error::DamagedModel("a weight is not a finite number"));
        }
        model.arrays().into_iter().zip(arrays).for_each(|(place, array)| *place = array);
        Ok(model)
    }
}

struct Content {
    name: String,
    feature_version: u32,
    /// Version 1 does not state them.
    layer_sizes: Option<Vec<[usize; 2]>>,
    arrays: Vec<Vec<f32>>,
}

fn encode(name: &str, feature_version: u32, layer_sizes: Vec<[usize; 2]>, arrays: Vec<Vec<f32>>) -> Vec<u8> {
    let content = (name, feature_version, layer_sizes, arrays);
    let body = bincode::encode_to_vec(content, bincode::config::standard()).expect("plain numbers");
    [MAGIC, &VERSION.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
}

fn decode(bytes: &[u8]) -> Result<Content, Error> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(Error::NotAModel)?;
    let (version, rest) = split_word(rest)?;
    if !(1..=VERSION).contains(&version) {
        return Err(Error::ModelVersion { found: version, supported: VERSION });
    }
    let (checksum, body) = split_word(rest)?;
    if checksum != crc32fast::hash(body) {
        return Err(Error::DamagedModel("its checksum is wrong"));
    }
    if version == 1 {
        let (name, arrays) = decode_body(body)?;
        return Ok(Content { name, feature_version: 1, layer_sizes: None, arrays });
    }
    let (name, feature_version, layer_sizes, arrays) = decode_body(body)?;
    Ok(Content { name, feature_version, layer_sizes: Some(layer_sizes), arrays })
}

fn decode_body<T: bincode::Decode<()>>(body: &[u8]) -> Result<T, Error> {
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
    fn version_1_files_load_whole() {
        fn check<W: Weights>(file: &[u8]) {
            let arrays = &file[MAGIC.len() + 8 + 1 + W::NAME.len()..];
            assert!(file[MAGIC.len()] == 1 && W::from_bytes(file).unwrap().to_bytes().ends_with(arrays));
        }
        check::<FullModel>(include_bytes!("../../tests/fixtures/full-v1.ormia"));
        check::<PhaseModel>(include_bytes!("../../tests/fixtures/phase-v1.ormia"));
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
        assert!(message(&encode("full", 7, Vec::new(), Vec::new())).contains("version 7 of the features"));
        assert!(message(&encode("full", 1, vec![[56, 99]], Vec::new())).contains("[[56, 99]]"));
        assert!(message(&FullModel::default().to_bytes()[..99]).contains("damaged"));
    }
}
