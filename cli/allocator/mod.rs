//! mimalloc, with two things in front of it: a region for the first allocations, and in each thread
//! the blocks that were freed last.

mod first;
mod recent;

use std::alloc::{GlobalAlloc, Layout};

pub use first::prepare_huge_page;
use mimalloc::MiMalloc;
use recent::Class;

pub struct Allocator;

/// link.ld removes the set-up before `main`, since a small build never gets here.
fn mimalloc() -> MiMalloc {
    #[cfg(static_glibc)]
    {
        unsafe extern "C" {
            safe fn _mi_auto_process_init();
        }
        static SET_UP: std::sync::Once = std::sync::Once::new();
        SET_UP.call_once(|| _mi_auto_process_init());
    }
    MiMalloc
}

#[inline(never)]
unsafe fn obtain(layout: Layout) -> *mut u8 {
    first::take(layout).unwrap_or_else(|| unsafe { mimalloc().alloc(layout) })
}

#[inline(never)]
unsafe fn release(block: *mut u8, layout: Layout) {
    if !first::holds(block) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

// SAFETY: a block of a class is obtained, kept and released with that class's layout, which holds
// every layout of the class. All others pass straight through.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match Class::of(layout) {
            Some(class) => class.reuse().unwrap_or_else(|| unsafe { obtain(class.layout()) }),
            None => unsafe { obtain(layout) },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match Class::of(layout) {
            Some(class) => unsafe { class.keep_or_release(block) },
            None => unsafe { release(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        match (Class::of(layout), Class::of(wanted)) {
            (Some(old), Some(new)) if old == new => block,
            (None, None) if !first::holds(block) => unsafe {
                MiMalloc.realloc(block, layout, size)
            },
            _ => unsafe {
                let new = self.alloc(wanted);
                if !new.is_null() {
                    new.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                new
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    /// The tests run on this allocator too, and these outgrow its first region.
    #[test]
    fn blocks_keep_their_contents() {
        let mut random = proptest::test_runner::TestRng::deterministic_rng(Default::default());
        let mut blocks: Vec<Vec<u128>> = vec![Vec::new(); 64];
        for _ in 0..5_000 {
            let index = random.random_range(0..blocks.len());
            let block = &mut blocks[index];
            assert!(block.as_ptr().is_aligned() && block.iter().all(|item| *item == index as u128));
            block.resize(random.random_range(0..2000), index as u128);
            block.shrink_to_fit();
        }
    }
}
