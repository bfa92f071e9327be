//! What the user is told about a recording.

use ormia_core::{BAND_HZ, ESTIMATES_PER_SECOND, Format, Mounting, take::Identity};
use ormia_offline::{Report, SpotReport, SpotTiming};

/// Each message after its kind: a warning or a note.
pub fn about(report: &Report) -> Vec<(&'static str, String)> {
    let height = "the Z channel is empty, so there is no height: every source lies on the microphone's horizon";
    let (height, doubts) = (report.notices.whole.no_height.then(|| height.into()), doubts(report));
    let unlocated = why_unlocated(report).filter(|_| doubts.is_empty());
    let limit = (report.settings.high_hz > *BAND_HZ.end())
        .then(|| format!("sound above {:.0} kHz is not located, whatever --high is", BAND_HZ.end() / 1e3));
    let warnings = report.file_warnings.iter().cloned().chain(limit).chain(doubts).chain(height).chain(unlocated);
    let warnings = warnings.map(|warning| ("warning", warning)).chain(about_position(report));
    warnings.chain(report.spots().enumerate().map(about_spot)).collect()
}

/// `None` if there is a source or a spot.
pub fn why_unlocated(report: &Report) -> Option<String> {
    (!report.has_source && report.spots().next().is_none()).then(|| match report.has_sound {
        true => format!(
            "sound was heard, but no source was located: it may be diffuse, above {:.0} kHz, or not {}",
            BAND_HZ.end() / 1e3,
            report.settings.format.name()
        ),
        false => "the recording is silent".into(),
    })
}

/// About the format and the microphone.
pub fn doubts(Report { notices, settings, start_s, duration_s, .. }: &Report) -> Vec<String> {
    let option = |format: Format| format!("--format {}", format.name().to_lowercase());
    let format = notices.whole.better_format.map(|better| {
        let (used, name, first) = (settings.format.name(), better.name(), option(better));
        let other = notices.whole.other_format.map(|other| format!(", or else {}", option(other))).unwrap_or_default();
        format!("read as {used}, but the signal fits {name}; try {first}{other}")
    });
    let dropout = notices.dropouts().first().map(|(fault, steps)| {
        let [from_s, to_s] = [steps.start, steps.end].map(|step| step as f64 / f64::from(ESTIMATES_PER_SECOND));
        let fault = fault.describe(settings.format);
        match notices.dropouts().len() - 1 {
            0 if from_s == 0.0 && to_s + 0.1 >= *duration_s => fault,
            0 => format!("{fault} from about {:.0} s to {:.0} s", start_s + from_s, start_s + to_s),
            more => format!(
                "{fault} from about {:.0} s to {:.0} s, and there are {more} more dropouts",
                start_s + from_s,
                start_s + to_s
            ),
        }
    });
    format.into_iter().chain(notices.whole.fault.map(|fault| fault.describe(settings.format))).chain(dropout).collect()
}

fn about_position(Report { position, settings, .. }: &Report) -> Option<(&'static str, String)> {
    let (noted, used) = (position.as_ref()?.mounting, settings.orientation.mounting);
    let name = match noted {
        Mounting::Upright => return None,
        Mounting::UpsideDown => "upside down",
        Mounting::EndFire => "end-fire",
    };
    match (settings.format == Format::AFormat, used) {
        (true, _) => (used == noted).then(|| ("note", format!("the microphone was {name}, as its recorder noted"))),
        (false, Mounting::Upright) => None,
        (false, _) => Some((
            "warning",
            format!("the recorder has already corrected for a microphone that is {name}; leave out --mounting"),
        )),
    }
}

fn about_spot((number, SpotReport { file, timing }): (usize, SpotReport)) -> (&'static str, String) {
    let name = format!("{} ({})", Identity::Spot(number).name(), file.display());
    let Some(SpotTiming { moved_s, delay_ms, inverted }) = timing else {
        let advice = "it has no direction unless --spot-place gives it one";
        return (
            "warning",
            format!("{name} was not found in this recording, or holds only other spots' sources; {advice}"),
        );
    };
    let timing = if moved_s == 0.0 {
        format!("delay {delay_ms:.2} ms")
    } else {
        format!("starts at {:.3} s", moved_s + f64::from(delay_ms) / 1e3)
    };
    ("note", format!("{name}: {timing}{}", if inverted { ", inverted" } else { "" }))
}
