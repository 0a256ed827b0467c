//! What the header of an executable says, whatever its system.

use super::Contents;
use anyhow::{Context, Result, ensure};
use object::{Architecture, BinaryFormat, Object, ObjectSection, ObjectSegment, ReadCache, SectionKind};
use std::ops::Range;

pub struct Executable {
    pub platform: String,
    /// From its first section of constants to its last.
    pub constants: Range<u64>,
}

pub fn is_executable(head: &[u8]) -> bool {
    [b"\x7fELF".as_slice(), b"MZ", b"\xcf\xfa\xed\xfe"].iter().any(|magic| head.starts_with(magic))
}

impl Executable {
    pub fn read(contents: &Contents, size: u64) -> Result<Self> {
        let cache = ReadCache::new(&contents.0);
        let executable = object::File::parse(&cache).context("the executable is truncated or damaged")?;
        let is_whole = |(start, length): (u64, u64)| start.saturating_add(length) <= size;
        ensure!(executable.segments().all(|segment| is_whole(segment.file_range())), "the executable is truncated");
        let kinds = [SectionKind::ReadOnlyData, SectionKind::ReadOnlyString];
        let sections = executable.sections().filter(|section| kinds.contains(&section.kind()));
        let ranges = sections.filter_map(|section| section.file_range()).filter(|range| is_whole(*range));
        let ranges = ranges.map(|(start, length)| start..start + length);
        let constants = ranges.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end));
        Ok(Self { platform: platform(&executable), constants: constants.unwrap_or(0..size) })
    }
}

fn platform<'data>(executable: &object::File<'data, impl object::ReadRef<'data>>) -> String {
    let system = match executable.format() {
        BinaryFormat::MachO => "darwin",
        BinaryFormat::Pe => "win32",
        _ => "linux",
    };
    let processor = match executable.architecture() {
        Architecture::X86_64 => "x64",
        Architecture::Aarch64 => "arm64",
        _ => "other",
    };
    let loader = executable.section_by_name(".interp").and_then(|section| section.data().ok());
    let musl = loader.is_some_and(|path| memchr::memmem::find(path, b"musl").is_some());
    format!("{system}-{processor}{}", if musl { "-musl" } else { "" })
}
