//! The files that Ormia reads and writes, for the command and the plugin alike.

pub mod audio;
mod automation;
mod file_kind;
mod pending_file;
mod table;
mod temporary;

pub use automation::{Automation, ControlLog, SaveOptions};
pub use file_kind::FileKind;
pub use pending_file::{FileSet, PendingFile, is_stream};
pub use table::{DEFAULT_ROW_INTERVAL_S, Row, RowGrid, RowStyle, Rows};
pub use temporary::exit_without_leftovers;
