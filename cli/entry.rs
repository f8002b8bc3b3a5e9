//! Takes the place of Rust's start-up code, which spends a twentieth of a small build on being able
//! to name a stack overflow. The rest of what that code does is done here.

use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // SAFETY: these calls take constants, and no other thread exists yet.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // A file that is opened later must not take the place of a closed standard stream.
        for stream in 0..3 {
            if libc::fcntl(stream, libc::F_GETFD) == -1 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
            }
        }
        // Only glibc itself calls `malloc`, so no thread needs an arena of its own.
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
    // Unlike returning, this flushes standard output.
    std::process::exit(std::panic::catch_unwind(crate::run).map_or(101, c_int::from))
}
