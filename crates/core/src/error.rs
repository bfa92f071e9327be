use crate::SAMPLE_RATES_HZ;

/// Why an analyser could not be built. Once built, it cannot fail.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the sample rate is {0} Hz, and Ormia needs {min} to {max} Hz", min = SAMPLE_RATES_HZ.start(), max = SAMPLE_RATES_HZ.end())]
    SampleRate(u32),
    #[error("this is not an Ormia model file")]
    NotAModel,
    #[error("the model file has format version {found}, and this release reads up to version {supported}")]
    ModelVersion { found: u32, supported: u32 },
    #[error("the model was trained on version {found} of the features, and this release has version {supported}")]
    FeatureVersion { found: u32, supported: u32 },
    #[error("the model's layers have the inputs and outputs {found:?}, and this release needs {expected:?}")]
    LayerSizes { found: Vec<[usize; 2]>, expected: Vec<[usize; 2]> },
    #[error("the model file is damaged: {0}")]
    DamagedModel(&'static str),
    #[error("the file holds a `{found}` model, not a `{expected}` model")]
    WrongModel { found: String, expected: &'static str },
}
