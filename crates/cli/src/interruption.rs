//! Ctrl-C and `kill` leave no unfinished file.

/// What a shell reports for Ctrl-C.
const STATUS: i32 = 130;

/// A signal that was ignored, as under `nohup` or in a script's background job, stays so. The others are handled.
pub fn handle() {
    // SAFETY: ignoring a signal runs no code.
    #[cfg(unix)]
    let ignore = |signal| unsafe { libc::signal(signal, libc::SIG_IGN) };
    #[cfg(unix)]
    let ignored =
        [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].map(|signal| (ignore(signal) == libc::SIG_IGN).then_some(signal));
    ctrlc::set_handler(|| ormia_io::exit_without_leftovers(STATUS)).expect("it is the only handler");
    #[cfg(unix)]
    ignored.into_iter().flatten().for_each(|signal| _ = ignore(signal));
}
