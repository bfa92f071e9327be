//! The `ormia` command, as users run it.

mod automation;
mod batches;
mod cameras;
mod damage;
mod files;
mod health;
mod isolation;
mod layouts;
mod outputs;
mod rows;
mod sources;
mod spots;
mod take_files;
mod takes;
mod wav;

use std::{fs, path::PathBuf, process::Command};

use ormia_core::{Direction, Frame};
use ormia_io::audio::WavOutput;
use ormia_synth::{add, diffuse, in_room, panned, voice};

const RATE: u32 = 48_000;
const SECOND: usize = RATE as usize;

fn place() -> Direction {
    Direction::from_degrees(50.0, 25.0)
}

fn talker(seconds: f32) -> Vec<Frame> {
    panned(&voice(0, RATE, seconds), RATE, |_| place())
}

/// A working folder.
struct Desk(tempfile::TempDir);

struct Outcome {
    succeeded: bool,
    out: String,
    messages: String,
}

#[derive(Debug, PartialEq)]
struct Row {
    time_s: f32,
    track: u32,
    direction: Direction,
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(audio: &[Frame]) -> Self {
        let desk = Self::new();
        desk.save("a.wav", audio);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn save(&self, name: &str, audio: &[Frame]) {
        WavOutput::save(&self.path(name), RATE, audio).unwrap();
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    /// Its temporary folder is this one too.
    fn here(&self, mut command: Command) -> Command {
        command.current_dir(&self.0).env("TMPDIR", self.0.path());
        command
    }

    fn command(&self) -> Command {
        self.here(Command::new(env!("CARGO_BIN_EXE_ormia")))
    }

    fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.command().args(args))
    }

    #[cfg(unix)]
    fn shell(&self, script: &str) -> Outcome {
        let script = format!("ormia() {{ \"$0\" \"$@\"; }}; {script}");
        Outcome::of(self.here(Command::new("sh")).args(["-c", &script, env!("CARGO_BIN_EXE_ormia")]))
    }

    /// The number of unfinished files.
    #[cfg(unix)]
    fn leftovers(&self) -> usize {
        let names = fs::read_dir(&self.0).unwrap().flatten().map(|entry| entry.file_name());
        names.filter(|name| name.as_encoded_bytes().starts_with(b".ormia-")).count()
    }

    /// `args` are apart by spaces.
    fn locate(&self, args: &str) -> Outcome {
        self.run(&["locate"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
    }
}

fn parse(csv: &str) -> Vec<Row> {
    let row = |line: &str| {
        let fields: Vec<f32> = line.split(',').take(4).map(|field| field.parse().unwrap()).collect();
        Row { time_s: fields[0], track: fields[1] as u32, direction: Direction::from_degrees(fields[2], fields[3]) }
    };
    csv.lines().skip(1).map(row).collect()
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!messages.contains("panicked"), "{command:?}: {messages}");
        Self { succeeded: output.status.success(), out, messages }
    }

    #[track_caller]
    fn rows(&self) -> Vec<Row> {
        assert!(self.succeeded, "{}", self.messages);
        parse(&self.out)
    }

    #[track_caller]
    fn assert_points_at(&self, truth: Direction, tolerance_deg: f32) {
        let rows = self.rows();
        assert!(!rows.is_empty() && rows.iter().all(|row| row.direction.angle_deg(truth) < tolerance_deg), "{rows:?}");
    }

    #[track_caller]
    fn assert_says(&self, words: &str) {
        assert!(self.messages.contains(words), "`{words}` is not in: {}", self.messages);
    }

    /// One line, and no result.
    #[track_caller]
    fn assert_refused(&self, cause: &str) {
        self.assert_says(cause);
        assert!(!self.succeeded && self.out.is_empty() && self.messages.lines().count() == 1, "{}", self.messages);
    }
}
