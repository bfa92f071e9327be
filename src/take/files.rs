//! Opens a recording or a take file, and exports the take as the files that `ormia locate` writes.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use anyhow::{Context, Result, bail, ensure};
use ormia_core::{
    ESTIMATES_PER_SECOND, Format,
    control::SLOTS,
    take::{Edit, EditedTake, Identity, Playback, Spans, Take},
};
use ormia_io::{
    DEFAULT_ROW_INTERVAL_S, FileKind, FileSet, PendingFile, Rows, SaveOptions, audio::Input, export, take_file,
};
use ormia_offline::{Locator, Options};

use super::{Jobs, Version, jobs::Progress};
use crate::shared::Shared;

/// The same sources, with none of their audio: whatever is captured next takes its place.
pub fn uncovered(mut edited: EditedTake) -> EditedTake {
    Arc::make_mut(&mut edited.analysis).covered = Spans::default();
    edited
}

pub fn open(shared: &Arc<Shared>, path: PathBuf) {
    Jobs::start(shared, "Opening", move |shared, progress| {
        let name = path.file_name().unwrap_or_default().display().to_string();
        let note = if take_file::is_take(&path) { open_take(shared, &path) } else { analyse(shared, &path, progress) };
        shared.announce_take();
        note.context(name).map(Some)
    });
}

fn open_take(shared: &Shared, path: &Path) -> Result<String> {
    let edited = take_file::read(path)?;
    shared.params.take.change(|_| Ok(Some(Version::first(edited.clone()))))?;
    let is_turned = edited.analysis.turn_to(&shared.params.orientation()) != ormia_core::Quat::IDENTITY;
    Ok(if is_turned {
        "The take was made with another orientation, and is turned to the one under Input."
    } else {
        "The take is open."
    }
    .into())
}

fn analyse(shared: &Shared, path: &Path, progress: &Progress) -> Result<String> {
    ensure!(path.is_file(), "the file is missing");
    let analysis = shared.params.settings();
    // Left at its default, the format is what the file declares.
    let format = Some(analysis.format).filter(|&format| format != Format::AmbiX);
    let locator =
        Locator::open(&Input::file(path), &Options { format, analysis, keeps_mounting: true, ..Options::default() })?;
    let duration_s = locator.stated_duration_s().unwrap_or(f64::NAN);
    let locator = locator.observed_by(|step| progress.share.store((step.latest.time_s() / duration_s) as f32, Relaxed));
    let whole = locator.take_unless(|| progress.is_cancelled())?;
    let notices = whole.report.notices.whole;
    match (notices.better_format, notices.fault) {
        _ if !whole.report.is_all_doubtful() => {}
        (Some(better), _) => bail!("it looks like {}; set Format under Input, and open it again", better.name()),
        (_, fault) => {
            let fault = fault.or(whole.report.notices.dropouts().first().map(|(fault, _)| *fault));
            bail!("{}", fault.map(|fault| fault.describe(whole.take.format)).unwrap_or_default())
        }
    }
    shared.params.take.change(|before| {
        progress.check()?;
        let again = |before: Version| {
            let new = Take { start_s: before.edited.analysis.start_s, ..Take::clone(&whole.stored.analysis) };
            let is_as_long = before.edited.analysis.steps.abs_diff(new.steps) <= ESTIMATES_PER_SECOND.into();
            let least_number = before.next_number();
            Some(Version {
                edited: uncovered(before.edited).spliced(new, least_number).filter(|_| is_as_long)?,
                ..before
            })
        };
        let version = before.and_then(again).unwrap_or_else(|| Version::first(whole.stored.clone()));
        Ok(Some(Version { edited: take_file::rounded(&version.edited)?, ..version }))
    })?;
    let warnings = whole.report.file_warnings.iter().map(|warning| format!(" Note: {warning}."));
    Ok(["Set where the recording starts on the timeline.".into()].into_iter().chain(warnings).collect())
}

/// Saves in `folder`, under the first of `take-1`, `take-2`, … that replaces nothing.
pub fn export(shared: &Arc<Shared>, folder: PathBuf, kind: FileKind) {
    Jobs::start(shared, "Saving", move |shared, progress| {
        ensure!(folder.is_absolute(), "give the folder's full path");
        let (params, mut edited) = (&shared.params, shared.params.take.current().context("there is no take")?.0.edited);
        edited.turn_to(&params.orientation());
        let mut take = edited.result();
        for (spot, manual) in
            params.spots.iter().enumerate().filter_map(|(spot, params)| Some((spot, params.manual()?)))
        {
            take.apply(&Edit::place(Identity::Spot(spot), None, manual.direction));
        }
        let take = Playback::new(take);
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let is_free = |path: &PathBuf| match kind {
            FileKind::Automation(kind) => kind.files(path, 0..SLOTS).iter().all(|(file, _)| !file.exists()),
            _ => !path.exists(),
        };
        let path = (1..)
            .map(|number| folder.join(format!("take-{number}.{}", kind.extension())))
            .find(is_free)
            .context("no free name")?;
        let alone = |file| (FileSet { files: vec![file], stale: Vec::new() }, vec![path.clone()]);
        let (set, paths) = match kind {
            FileKind::Take => alone(take_file::write(&edited, &path)?),
            FileKind::Rows(style) => {
                let mut rows = Rows::new(PendingFile::create(&path)?, style, false);
                match style.lists_events() {
                    true => export::events(&take).into_iter().try_for_each(|row| rows.write(row)),
                    false => export::rows(&take, DEFAULT_ROW_INTERVAL_S).try_for_each(|row| rows.write(row)),
                }?;
                alone(rows.finish()?)
            }
            FileKind::Automation(kind) => {
                let options = SaveOptions {
                    tempo_bpm: shared.tempo_bpm.load(Relaxed).clamp(10.0, 960.0).into(),
                    midi: params.midi_layout(),
                };
                kind.write(&export::controls(&take, &params.mapping()), &path, &options)?
            }
        };
        progress.check()?;
        set.commit()?;
        let names = Vec::from_iter(paths.iter().filter_map(|path| path.file_name()?.to_str()));
        Ok(Some(format!("Saved {}. Times count from the start of the project.", names.join(", "))))
    });
}
