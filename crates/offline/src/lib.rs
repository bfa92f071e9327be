//! Work on whole recordings. Nothing here parses arguments or prints.
//!
//! ```no_run
//! use ormia_io::audio::Input;
//! use ormia_offline::{Locator, Options};
//!
//! let input = Input::file("take.wav".as_ref());
//! let (rows, report) = Locator::open(&input, &Options::default())?.rows(0.1)?;
//! println!("{} rows in {} s", rows.len(), report.duration_s);
//! # anyhow::Ok(())
//! ```

mod locator;
mod report;
mod spots;

pub use locator::{Locator, MAX_START_S, Options, Start};
pub use report::{Report, SpotReport, SpotTiming};
pub use spots::SpotMix;
