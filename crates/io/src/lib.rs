//! The files that Ormia reads and writes, for the command and the plugin alike.

pub mod adm;
pub mod audio;
mod automation;
pub mod export;
mod extension;
mod ffmpeg;
mod file_kind;
mod pending_file;
mod table;
pub mod take_file;
mod temporary;
pub mod video;

pub use automation::{Automation, ControlLog, SaveOptions};
pub use extension::has_extension;
pub use file_kind::FileKind;
pub use pending_file::{FileSet, PendingFile, is_stream};
pub use table::{DEFAULT_ROW_INTERVAL_S, Row, RowGrid, RowStyle, Rows};
pub use temporary::exit_without_leftovers;
