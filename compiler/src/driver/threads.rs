//! Threads that help with a build.

use std::thread::{Builder, JoinHandle};

use crate::db::Database;

/// Dropping it waits for the thread. Whatever a helper fails to do, the build does itself.
pub(super) struct Helper(Option<JoinHandle<()>>);

impl Helper {
    pub fn start(db: &Database, work: impl FnOnce(&Database) + Send + 'static) -> Helper {
        let db = db.clone();
        Helper(Builder::new().spawn(move || work(&db)).ok().inspect(move_to_other_cores))
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        _ = self.0.take().map(JoinHandle::join);
    }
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
