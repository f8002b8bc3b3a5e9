//! Gives recursion over a user's program as much stack as it needs.

use std::cell::Cell;

/// What one level may use, with the parsers that it calls.
const RESERVE: usize = 512 << 10;
const SEGMENT: usize = 8 << 20;

/// Every thread has this much beyond the reserve. Asking the system for the true figure would take
/// a twentieth of a small build.
const TAKEN_ON_TRUST: usize = 128 << 10;

thread_local! {
    /// An address near the base of the thread's stack.
    static BASE: Cell<usize> = const { Cell::new(0) };
}

#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    if is_shallow() { work() } else { with_measured_stack(work) }
}

#[inline]
fn is_shallow() -> bool {
    let marker = 0_u8;
    let here = (&raw const marker).addr();
    if BASE.get() == 0 {
        BASE.set(here);
    }
    BASE.get().abs_diff(here) < TAKEN_ON_TRUST
}

#[cold]
fn with_measured_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(RESERVE, SEGMENT, work)
}
