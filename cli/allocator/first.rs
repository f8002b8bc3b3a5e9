//! The first allocations, end to end. mimalloc gives each size its own stretch of addresses, so
//! even a small build would fault in several megabytes. This region is never given back.

use std::alloc::Layout;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::mm::{Advice, madvise};

const SIZE: usize = 2 << 20;

/// How much a thread claims at a time, and has the kernel fill in one call.
const CLAIM: usize = 64 << 10;

#[repr(align(4096))]
struct Region(UnsafeCell<MaybeUninit<[u8; SIZE]>>);

// SAFETY: `CLAIMED` and `FREE` hand each byte to one owner.
unsafe impl Sync for Region {}

static REGION: Region = Region(UnsafeCell::new(MaybeUninit::uninit()));
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The offsets of what is left of this thread's claim.
    static FREE: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

fn at(offset: usize) -> *mut u8 {
    REGION.0.get().cast::<u8>().wrapping_add(offset)
}

pub fn holds(block: *mut u8) -> bool {
    (at(0)..at(SIZE)).contains(&block)
}

pub fn take(layout: Layout) -> Option<*mut u8> {
    if CLAIMED.load(Relaxed) >= SIZE || layout.align() > align_of::<Region>() {
        return None;
    }
    let (free, end) = FREE.get();
    let start = free.next_multiple_of(layout.align());
    if start + layout.size() <= end {
        FREE.set((start + layout.size(), end));
        Some(at(start))
    } else if layout.size() > CLAIM / 4 {
        // Such a block is mostly room to grow, so it is left to fault.
        claim(layout.size()).map(at)
    } else {
        let start = claim(CLAIM)?;
        // SAFETY: the advice changes no contents. Without it, the pages come one by one.
        _ = unsafe { madvise(at(start).cast(), CLAIM, Advice::LinuxPopulateWrite) };
        FREE.set((start + layout.size(), start + CLAIM));
        Some(at(start))
    }
}

fn claim(bytes: usize) -> Option<usize> {
    let bytes = bytes.min(SIZE + 1).next_multiple_of(align_of::<Region>());
    Some(CLAIMED.fetch_add(bytes, Relaxed)).filter(|start| start + bytes <= SIZE)
}
