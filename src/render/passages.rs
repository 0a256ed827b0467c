//! Where two texts differ, word by word.

use super::Line;
use super::document::Style;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};
use std::time::{Duration, Instant};

/// How many words are shown on either side of a change.
const CONTEXT: usize = 6;
/// Fewer equal words than this between two changes are chance, and are easier to read as part of them.
const LEAST_ANCHOR: usize = 3;
/// Past this the diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(2);

/// A line for each place. The space between words does not count.
pub fn changed(old: &str, new: &str) -> Vec<Line> {
    let (old, new): (Vec<_>, Vec<_>) = (old.split_whitespace().collect(), new.split_whitespace().collect());
    let steps = capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + PATIENCE));
    let passage = |steps: Vec<DiffOp>| {
        let mut line = Line::default();
        for step in steps {
            let (lost, gained) = (old[step.old_range()].join(" "), new[step.new_range()].join(" "));
            let parts = match step.tag() {
                DiffTag::Equal => vec![(Style::Faint, gained)],
                _ => vec![(Style::Removed, lost), (Style::Added, gained)],
            };
            for (style, words) in parts.into_iter().filter(|(_, words)| !words.is_empty()) {
                line = if line.0.is_empty() { line } else { line.plain(" ") }.and(style, words);
            }
        }
        line
    };
    group_diff_ops(without_weak_anchors(steps), CONTEXT).into_iter().map(passage).collect()
}

fn without_weak_anchors(steps: Vec<DiffOp>) -> Vec<DiffOp> {
    let (mut joined, count): (Vec<DiffOp>, _) = (Vec::new(), steps.len());
    let (mut old_index, mut new_index) = (0, 0);
    for (place, step) in steps.into_iter().enumerate() {
        let (old_len, new_len) = (step.old_range().len(), step.new_range().len());
        let is_anchor = step.tag() == DiffTag::Equal && (old_len >= LEAST_ANCHOR || place == 0 || place + 1 == count);
        match joined.last_mut() {
            _ if is_anchor => joined.push(step),
            Some(DiffOp::Replace { old_len: lost, new_len: gained, .. }) => {
                (*lost, *gained) = (*lost + old_len, *gained + new_len)
            }
            _ => joined.push(DiffOp::Replace { old_index, old_len, new_index, new_len }),
        }
        (old_index, new_index) = (old_index + old_len, new_index + new_len);
    }
    joined
}
