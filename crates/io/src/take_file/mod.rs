//! A take and its edits, as a JSON file, and packed for a project.

mod stored;

use std::{
    fs::File,
    io::{BufWriter, Read, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use ormia_core::take::EditedTake;
use serde::{Deserialize, Serialize};
pub use stored::StoredPath;
use stored::{StoredTake, VERSION};

use crate::PendingFile;

pub const EXTENSION: &str = "json";
/// A day of 16 moving sources takes less.
const MAX_BYTES: u64 = 512 << 20;

/// By its name.
pub fn is_take(path: &Path) -> bool {
    crate::has_extension(path, &[EXTENSION])
}

/// As it will be once it has been stored and read again.
pub fn rounded(take: &EditedTake) -> Result<EditedTake> {
    StoredTake::from(take).take()
}

pub fn write(take: &EditedTake, path: &Path) -> Result<PendingFile> {
    let (mut file, stored) = (PendingFile::create(path)?, StoredTake::from(take));
    // What could not be read again is not written.
    rounded(take).context("the take cannot be stored")?;
    serde_json::to_writer(&mut file, &stored)?;
    file.write_all(b"\n")?;
    Ok(file)
}

pub fn read(path: &Path) -> Result<EditedTake> {
    let file = File::open(path).context("cannot open the take")?;
    ensure!(file.metadata()?.len() <= MAX_BYTES, "it is too large for a take, which has at most 512 MB");
    parse(&encoding_rs::UTF_8.decode(&all_of(file)?).0)
}

fn all_of(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn parse(text: &str) -> Result<EditedTake> {
    #[derive(Deserialize)]
    struct Head {
        ormia_take: u32,
    }
    let version = serde_json::from_str::<Head>(text).context("it is not an Ormia take, or it is damaged")?.ormia_take;
    ensure!(version == VERSION, "the take has format version {version}, and needs a later Ormia");
    let read = || serde_json::from_str::<StoredTake>(text)?.take();
    read().context("the take is damaged")
}

/// JSON, compressed with a checksum, as text.
pub fn pack_json(value: &impl Serialize) -> String {
    let pack = || {
        let mut packer = BufWriter::new(ZlibEncoder::new(Vec::new(), Compression::default()));
        serde_json::to_writer(&mut packer, value)?;
        packer.into_inner()?.finish()
    };
    BASE64_STANDARD.encode(pack().expect("a vector takes any bytes"))
}

pub fn unpack_json(packed: &str) -> Result<String> {
    Ok(String::from_utf8(all_of(ZlibDecoder::new(&BASE64_STANDARD.decode(packed)?[..]))?)?)
}

pub fn pack(take: &EditedTake) -> String {
    pack_json(&StoredTake::from(take))
}

pub fn unpack(packed: &str) -> Result<EditedTake> {
    parse(&unpack_json(packed).context("the take is damaged")?)
}
