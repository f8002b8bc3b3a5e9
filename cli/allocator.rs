//! mimalloc, behind one huge page for the first allocations.
//!
//! mimalloc gives each size its own stretch of addresses, so even a small build would fault in
//! several megabytes, and that takes a fifth of its time. Here allocations lie end to end until the
//! page is full, and only the latest can be taken back. So at most this one page is wasted.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mimalloc::MiMalloc;

const PAGE: usize = 2 << 20;

/// How much of the page a thread claims at a time.
const CLAIM: usize = 32 << 10;

/// Twice the page's size, so that it holds an aligned one wherever it is loaded.
struct Space(UnsafeCell<MaybeUninit<[u8; 2 * PAGE]>>);

// SAFETY: `CLAIMED` and `FREE` hand each byte to one owner at a time.
unsafe impl Sync for Space {}

static SPACE: Space = Space(UnsafeCell::new(MaybeUninit::uninit()));

/// How many bytes of the page threads have claimed.
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The offsets of what is left of this thread's claim.
    static FREE: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

pub struct Allocator;

fn page() -> *mut u8 {
    SPACE.0.get().cast::<u8>().map_addr(|address| address.next_multiple_of(PAGE))
}

fn offset_of(block: *mut u8) -> Option<usize> {
    Some(block.addr().wrapping_sub(page().addr())).filter(|offset| *offset < PAGE)
}

/// Moves the end of a block, if the free bytes start there and reach far enough.
fn move_end(from: usize, to: usize) -> bool {
    let (start, end) = FREE.get();
    let can_move = start == from && to <= end;
    if can_move {
        FREE.set((to, end));
    }
    can_move
}

#[inline]
fn take(layout: Layout) -> Option<*mut u8> {
    let (start, end) = FREE.get();
    let aligned = (start + layout.align() - 1) & !(layout.align() - 1);
    if aligned + layout.size() > end {
        return if CLAIMED.load(Relaxed) < PAGE { claim_and_take(layout) } else { None };
    }
    FREE.set((aligned + layout.size(), end));
    Some(page().wrapping_add(aligned))
}

#[cold]
fn claim_and_take(layout: Layout) -> Option<*mut u8> {
    let size = Some((layout.size() + layout.align()).max(CLAIM)).filter(|size| *size < PAGE)?;
    let start = CLAIMED.fetch_add(size, Relaxed);
    if start == 0 {
        // SAFETY: the advice changes no contents. Without it, the page is only slower.
        _ = unsafe { rustix::mm::madvise(page().cast(), PAGE, rustix::mm::Advice::LinuxHugepage) };
    }
    (start + size <= PAGE).then(|| FREE.set((start, start + size)))?;
    take(layout)
}

// SAFETY: blocks in the page are aligned and never overlap, and all others are mimalloc's.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match offset_of(block) {
            Some(offset) => _ = move_end(offset + layout.size(), offset),
            None => unsafe { MiMalloc.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match offset_of(block) {
            Some(offset) if move_end(offset + layout.size(), offset + size) || size <= layout.size() => return block,
            // mimalloc copies a small block too, but takes longer to decide on it.
            None if size > 1024 => return unsafe { MiMalloc.realloc(block, layout, size) },
            _ => {}
        }
        let new = unsafe { self.alloc(Layout::from_size_align_unchecked(size, layout.align())) };
        if !new.is_null() {
            unsafe { new.copy_from_nonoverlapping(block, layout.size().min(size)) };
unsafe { self.dealloc(block, layout) };
        }
        new
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    /// The tests run on this allocator too, and these outgrow its page.
    #[test]
    fn blocks_keep_their_contents() {
        let mut random = proptest::test_runner::TestRng::deterministic_rng(Default::default());
        let mut blocks: Vec<Vec<u128>> = vec![Vec::new(); 64];
        for _ in 0..20_000 {
            let index = random.random_range(0..blocks.len());
            let block = &mut blocks[index];
            assert!(block.as_ptr().is_aligned() && block.iter().all(|item| *item == index as u128));
            block.resize(random.random_range(0..200), index as u128);
            block.shrink_to_fit();
        }
    }
}
