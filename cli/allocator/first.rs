//! The first allocations, end to end and mostly in one huge page. mimalloc gives each size its own stretch of
//! addresses, so even a small build would fault in several. These are never given back.

use std::alloc::Layout;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::mm::{Advice, madvise};

const PAGE: usize = 2 << 20;

/// Small pages that come first, so that other threads can work while the huge one is cleared.
const LEAD: usize = 160 << 10;

const SIZE: usize = LEAD + PAGE;

/// How much a thread claims at a time, so that it shares no line of the cache with another.
const CLAIM: usize = 32 << 10;

/// With room to align the page, wherever it is loaded.
struct Space(UnsafeCell<MaybeUninit<[u8; SIZE + PAGE]>>);

// SAFETY: `CLAIMED` and `FREE` hand each byte to one owner.
unsafe impl Sync for Space {}

static SPACE: Space = Space(UnsafeCell::new(MaybeUninit::uninit()));
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The offsets of what is left of this thread's claim.
    static FREE: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

fn at(offset: usize) -> *mut u8 {
    SPACE
        .0
        .get()
        .cast::<u8>()
        .map_addr(|address| (address + LEAD).next_multiple_of(PAGE) - LEAD + offset)
}

/// Has the kernel clear the huge page now. Without this, it is small pages that come one by one.
pub fn prepare_huge_page() {
    // SAFETY: neither advice changes any contents.
    unsafe {
        _ = madvise(at(LEAD).cast(), PAGE, Advice::LinuxHugepage);
        _ = madvise(at(LEAD).cast(), 1, Advice::LinuxPopulateWrite);
    }
    CLAIMED.fetch_max(LEAD, Relaxed);
}

pub fn holds(block: *mut u8) -> bool {
    (at(0)..at(SIZE)).contains(&block)
}

pub fn take(layout: Layout) -> Option<*mut u8> {
    if CLAIMED.load(Relaxed) >= SIZE || layout.align() > CLAIM || layout.size() >= PAGE {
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
    (start + bytes <= SIZE).then_some((start, start + bytes))
}
