//! Runs the jobs, so that none stops another.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Result;
use ormia_io::{FileKind, FileSet, PendingFile, RowStyle, Rows};
use rayon::prelude::*;

use super::job::Job;
use crate::failure::{contained, failed};

/// Each of these functions gives the number of inputs that failed.
pub fn save_each(jobs: &[Job], kind: FileKind, outputs: &[PathBuf]) -> usize {
    let write =
        |(job, output): (&Job, &PathBuf)| failed(job.input, contained(|| job.write_file(output, kind)), job.progress);
    jobs.par_iter().with_max_len(1).zip(outputs).map(write).sum()
}

/// If all fail, an earlier table stays.
pub fn save_table(jobs: &[Job], style: RowStyle, path: &Path) -> Result<usize> {
    let mut file = PendingFile::create(path)?;
    let failures = write_table(jobs, &mut file, style)?;
    if failures < jobs.len() {
        file.commit()?;
    }
    Ok(failures)
}

/// When the reader has gone, as `head` does, the work goes on only if there are files to write.
pub fn print_table(jobs: &[Job], style: RowStyle) -> Result<usize> {
    let has_files = jobs
        .iter()
        .any(|job| job.plot.is_some() || job.command.overlay.is_some() || job.command.render.render.is_some());
    match has_files {
        true => write_table(jobs, UntilClosed(io::stdout().lock()), style),
        false => write_table(jobs, io::stdout().lock(), style)
            .or_else(|error| is_broken_pipe(&error).then_some(0).ok_or(error)),
    }
}

struct UntilClosed<W>(W);

fn unless_closed<T>(outcome: io::Result<T>, otherwise: T) -> io::Result<T> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(otherwise) } else { Err(error) })
}

impl<W: Write> Write for UntilClosed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}

/// If all fail, not even a header is written.
fn write_table(jobs: &[Job], out: impl Write, style: RowStyle) -> Result<usize> {
    let (mut rows, mut failures) = (Rows::new(out, style, jobs.len() > 1), 0);
    let find = |job: &Job, on_row: &mut dyn FnMut(_) -> Result<()>| {
        let mut set = FileSet::default();
        contained(|| job.find_rows(style, &mut set, on_row)).and_then(|()| set.commit())
    };
    if let [job] = jobs {
        match find(job, &mut |row| rows.write(row)) {
            Err(error) if error.is::<csv::Error>() => return Err(error),
            outcome => failures += failed(job.input, outcome, job.progress),
        }
    } else {
        let collect = |job: &Job| {
            let mut found = Vec::new();
            let outcome = find(job, &mut |row| {
                found.push(row);
                Ok(())
            });
            (found, outcome)
        };
        // A few at a time, since their rows wait in memory for their turn.
        for group in jobs.chunks(4 * rayon::current_num_threads()) {
            let results: Vec<_> = group.par_iter().with_max_len(1).map(collect).collect();
            for (job, (found, outcome)) in group.iter().zip(results) {
                rows.begin_file(&job.input.path().to_string_lossy());
                found.into_iter().try_for_each(|row| rows.write(row))?;
                failures += failed(job.input, outcome, job.progress);
            }
        }
    }
    if failures < jobs.len() {
        rows.finish()?;
    }
    Ok(failures)
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let io_error = match error.downcast_ref::<csv::Error>().map(csv::Error::kind) {
        Some(csv::ErrorKind::Io(error)) => Some(error),
        _ => error.downcast_ref::<io::Error>(),
    };
    io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
