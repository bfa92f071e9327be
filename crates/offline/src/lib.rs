//! Work on whole recordings. Nothing here parses arguments or prints.
//!
//! ```no_run
//! use ormia_io::audio::Input;
//! use ormia_offline::{Locator, Options};
//!
//! let input = Input::file("take.wav".as_ref());
//! let whole = Locator::open(&input, &Options::default())?.take()?;
//! println!("{} sources make {} sounds", whole.take.sources.len(), whole.events().len());
//! # anyhow::Ok(())
//! ```

mod isolate;
mod job;
mod locator;
mod report;
mod spots;
mod whole_take;

pub use isolate::{Isolation, IsolationPlan, Method};
pub use locator::{Locator, MAX_START_S, Options, Start};
pub use report::{Report, SpotReport, SpotTiming};
pub use spots::SpotMix;
pub use whole_take::WholeTake;

fn split(interleaved: &[f32], width: usize, channels: &mut [Vec<f32>]) {
    for (index, channel) in channels.iter_mut().enumerate() {
        channel.clear();
        channel.extend(interleaved.iter().skip(index).step_by(width));
    }
}
