//! Doing several things at once.

use rayon::prelude::*;
use std::thread::{ScopedJoinHandle, scope};

fn finish<R>(thread: ScopedJoinHandle<R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Spreads quick pieces of work over the cores, unless they are too few to repay starting threads.
pub fn map_many<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
    const FEW: usize = 200;
    if items.len() <= FEW { items.iter().map(work).collect() } else { items.par_iter().map(work).collect() }
}

/// Gives each item a thread, for work that mostly waits for other programs. The results are in the items' order.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(finish).collect()
    })
}

pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    scope(|scope| {
        let thread = scope.spawn(first);
        let second = second();
        (finish(thread), second)
    })
}
