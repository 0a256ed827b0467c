//! The string table of a compiled release. It is data: no code is looked at.
//!
//! The strings stand in one pool without separators, and a table gives each one's place and length.
//! The table has one of two forms, and nothing says where it is or what its places count from. So it
//! is found by the look of its records, and the pool by where a landmark lines up with them.

use super::contents::Contents;
use rustc_hash::FxHashMap;
use std::ops::Range;

const MAX_STRING_BYTES: u64 = 255;
/// Fewer records in a row than this may be chance. Real tables have 150,000.
const FEWEST_RECORDS: usize = 64;
const PLAINLY_THE_TABLE: usize = 50_000;
/// The most that a table's places may span. Real pools have 20 MB.
const MAX_POOL_BYTES: u64 = 256 << 20;
/// How many occurrences of the landmark are lined up with the table.
const LANDMARKS: usize = 64;
/// How many of those are each tried as the start of a string.
const TRIED_LANDMARKS: usize = 8;
const CHUNK_BYTES: u64 = 1 << 20;

/// The length of each string by its place.
type Table = FxHashMap<u64, u8>;

pub fn each(
    contents: &Contents,
    payload: &Range<u64>,
    landmark: &str,
    mut look: impl FnMut(&[u8]),
) -> std::io::Result<bool> {
    let landmarks = occurrences(contents, payload, landmark)?;
    for records in tables(contents, payload)? {
        let Some(shift) = line_up(&records, &landmarks, landmark.len()) else { continue };
        let strings = records.iter().map(|(place, length)| (place.wrapping_add(shift), u64::from(*length)));
        let strings: Vec<_> =
            strings.filter(|(start, length)| payload.contains(start) && start + length <= payload.end).collect();
        let first = strings.iter().map(|(start, _)| *start).min().unwrap_or_default();
        let end = strings.iter().map(|(start, length)| start + length).max().unwrap_or_default();
        if end - first > MAX_POOL_BYTES {
            continue;
        }
        let pool = contents.read(first..end)?;
        for (start, length) in strings {
            look(&pool[(start - first) as usize..][..length as usize]);
        }
        return Ok(true);
    }
    Ok(false)
}

/// Where the landmark first stands in the file.
fn occurrences(contents: &Contents, payload: &Range<u64>, landmark: &str) -> std::io::Result<Vec<u64>> {
    let mut found = Vec::new();
    contents.search(payload.clone(), |start, window| {
        for at in memchr::memmem::find_iter(window, landmark).map(|at| start + at as u64) {
            // Windows overlap.
            if found.last().is_none_or(|last| *last < at) {
                found.push(at);
            }
        }
        (found.len() >= LANDMARKS).then_some(())
    })?;
    found.truncate(LANDMARKS);
    Ok(found)
}

/// What to add to a place to get a position in the file: that with which most landmarks begin a string.
fn line_up(records: &[(u64, u8)], landmarks: &[u64], landmark_length: usize) -> Option<u64> {
    let table: Table = records.iter().copied().filter(|(_, length)| usize::from(*length) > landmark_length).collect();
    let allowed_misses = landmarks.len() / 4;
    for landmark in landmarks.iter().take(TRIED_LANDMARKS).filter(|_| landmarks.len() >= TRIED_LANDMARKS) {
        for place in table.keys() {
            let shift = landmark.wrapping_sub(*place);
            let mut misses = landmarks.iter().filter(|at| !table.contains_key(&at.wrapping_sub(shift)));
            if misses.nth(allowed_misses).is_none() {
                return Some(shift);
            }
        }
    }
    None
}

/// The records of each form, as place and length; the form that has more comes first.
fn tables(contents: &Contents, payload: &Range<u64>) -> std::io::Result<[Vec<(u64, u8)>; 2]> {
    let (mut resident, mut packed) = (Runs::default(), Runs::default());
    let (mut chunk, mut recent) = (Vec::new(), [0; 3]);
    for start in (payload.start.next_multiple_of(8)..payload.end).step_by(CHUNK_BYTES as usize) {
        contents.read_into(start..payload.end.min(start + CHUNK_BYTES), &mut chunk)?;
        for word in chunk.as_chunks::<8>().0 {
            recent = [recent[1], recent[2], u64::from_le_bytes(*word)];
            resident.add(resident_record(recent));
            packed.add(packed_record(recent[2]));
        }
        // The code, which is most of the file, comes after the table.
        if resident.longest.len().max(packed.longest.len()) > PLAINLY_THE_TABLE {
            break;
        }
    }
    let mut tables = [resident.longest(), packed.longest()];
    tables.sort_by_key(|records| std::cmp::Reverse(records.len()));
    Ok(tables)
}

/// What some words of the file look like.
enum Look {
    Record(u64, u8),
    /// Something that can stand between records: another kind of string, or the rest of a record.
    Between,
    Foreign,
}

/// Linux builds hold each string's header as it lies in memory: a count of 1 and the length, the
/// address, then flags and a hash.
fn resident_record([head, address, flags]: [u64; 3]) -> Look {
    const IS_STATIC_AND_EIGHT_BIT: u64 = 0x84;
    let length = head >> 32;
    let is_record = head as u32 == 1 && address > 0xffff && flags >> 32 == 0;
    if is_record
        && (1..=MAX_STRING_BYTES).contains(&length)
        && flags & IS_STATIC_AND_EIGHT_BIT == IS_STATIC_AND_EIGHT_BIT
    {
        Look::Record(address, length as u8)
    } else {
        Look::Between
    }
}

/// macOS and Windows builds pack it into one word: the length, 3 bytes of offset, 3 of hash, then flags.
fn packed_record(word: u64) -> Look {
    match word >> 56 {
        0x10..=0x13 => Look::Record(word >> 8 & 0xff_ffff, word as u8),
        0x00..=0x03 => Look::Between,
        _ => Look::Foreign,
    }
}

/// Keeps the longest run of records that nothing foreign and no wide gap breaks.
#[derive(Default)]
struct Runs {
    longest: Vec<(u64, u8)>,
    current: Vec<(u64, u8)>,
    words_since_record: usize,
}

impl Runs {
    const WIDEST_GAP: usize = 16 << 10;

    fn add(&mut self, look: Look) {
        match look {
            Look::Record(place, length) => {
                self.current.push((place, length));
                self.words_since_record = 0;
            }
            Look::Between if self.words_since_record < Self::WIDEST_GAP => self.words_since_record += 1,
            _ if self.current.is_empty() => {}
            _ => self.end_run(),
        }
    }

    fn end_run(&mut self) {
        if self.current.len() > self.longest.len().max(FEWEST_RECORDS) {
            std::mem::swap(&mut self.longest, &mut self.current);
        }
        self.current.clear();
    }

    fn longest(mut self) -> Vec<(u64, u8)> {
        self.end_run();
        self.longest
    }
}
