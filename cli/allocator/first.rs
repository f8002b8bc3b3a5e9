//! The first allocations, end to end in one huge page. mimalloc gives each size its own stretch of
//! addresses, so even a small build would fault in several. This page is never given back.

use std::alloc::Layout;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::mm::{Advice, madvise};

const PAGE: usize = 2 << 20;

/// How much a thread claims at a time, so that it shares no line of the cache with another.
const CLAIM: usize = 32 << 10;

/// Twice the page's size, so that it holds an aligned one wherever it is loaded.
struct Space(UnsafeCell<MaybeUninit<[u8; 2 * PAGE]>>);

// SAFETY: `CLAIMED` and `FREE` hand each byte to one owner.
unsafe impl Sync for Space {}

static SPACE: Space = Space(UnsafeCell::new(MaybeUninit::uninit()));
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The offsets of what is left of this thread's claim.
    static FREE: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

fn at(offset: usize) -> *mut u8 {
    SPACE.0.get().cast::<u8>().map_addr(|address| address.next_multiple_of(PAGE) + offset)
}

pub fn holds(block: *mut u8) -> bool {
    (at(0)..at(PAGE)).contains(&block)
}

pub fn take(layout: Layout) -> Option<*mut u8> {
    if CLAIMED.load(Relaxed) >= PAGE || layout.align() > CLAIM || layout.size() >= PAGE {
        return None;
    }
    let (free, end) = FREE.get();
    let start = free.next_multiple_of(layout.align());
    let (start, end) =
        if start + layout.size() <= end { (start, end) } else { claim(layout.size())? };
    FREE.set((start + layout.size(), end));
    Some(at(start))
}

fn claim(bytes: usize) -> Option<(usize, usize)> {
    let bytes = bytes.next_multiple_of(CLAIM);
    let start = CLAIMED.fetch_add(bytes, Relaxed);
    if start == 0 {
        // SAFETY: the advice changes no contents. Without it, the page is only slower.
        _ = unsafe { madvise(at(0).cast(), PAGE, Advice::LinuxHugepage) };
    }
    (start + bytes <= PAGE).then_some((start, start + bytes))
}
