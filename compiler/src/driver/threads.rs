//! Threads that help with a build.

use std::thread::{Builder, JoinHandle};

/// Whatever a helper fails to do, for lack of a thread or for a cancellation, the build does itself.
pub(super) fn start(work: impl FnOnce() + Send + 'static) -> Option<JoinHandle<()>> {
    Builder::new().spawn(work).ok().inspect(move_to_other_cores)
}

/// Linux may queue a new thread behind its parent for longer than a small build takes.
#[cfg(target_os = "linux")]
fn move_to_other_cores(thread: &JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;

    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: all zeros is an empty set, `size` is its size, and the thread has not been joined.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        let own = libc::sched_getcpu() as usize;
        if own < 8 * size && libc::sched_getaffinity(0, size, &mut cores) == 0 {
            libc::CPU_CLR(own, &mut cores);
            // With no other core this fails, and changes nothing.
            libc::pthread_setaffinity_np(thread.as_pthread_t() as libc::pthread_t, size, &cores);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn move_to_other_cores(_: &JoinHandle<()>) {}
