//! The modules of a bundle: searched once for markers, and kept only when they are needed.

use super::outline::{Outline, outline};
use rayon::prelude::*;
use regex::bytes::Regex;
use std::sync::OnceLock;

/// Text that a piece must hold to be worth parsing. It chooses what is read, never what is found.
pub struct Marker {
    pub text: &'static str,
    /// Sees the module and the marker's position, and may turn the place down.
    pub accept: fn(&[u8], usize) -> bool,
}

impl Marker {
    pub const fn anywhere(text: &'static str) -> Self {
        Self { text, accept: |_, _| true }
    }
}

pub struct ModuleText {
    pub text: Vec<u8>,
    pub outline: Outline,
}

type Reader<'r> = &'r (dyn Fn(usize, &mut Vec<u8>) -> std::io::Result<()> + Sync);

pub struct Corpus<'r> {
    pub(super) names: Vec<&'r str>,
    /// Marker, module and position.
    pub(super) hits: Vec<(&'static str, usize, usize)>,
    sources: Vec<OnceLock<Option<ModuleText>>>,
    read: Reader<'r>,
}

impl<'r> Corpus<'r> {
    /// Fails if a module that holds a marker is unreadable, truncated or nested past the limits.
    pub fn scan(names: Vec<&'r str>, read: Reader<'r>, markers: &[&Marker]) -> Result<Self, String> {
        let texts: Vec<_> = markers.iter().map(|marker| regex::escape(marker.text)).collect();
        let any_marker = Regex::new(&texts.join("|")).map_err(|error| error.to_string())?;
        let sources: Vec<_> = names.iter().map(|_| OnceLock::new()).collect();
        let scan_module = |text: &mut Vec<u8>, module: usize| -> Result<Vec<_>, String> {
            read(module, text).map_err(|error| error.to_string())?;
            let search = || -> Vec<_> {
                let accepted = any_marker.find_iter(text).filter_map(|hit| {
                    let marker = markers.iter().find(|marker| marker.text.as_bytes() == hit.as_bytes())?;
                    (marker.accept)(text, hit.start()).then_some((marker.text, module, hit.start()))
                });
                accepted.collect()
            };
            let (hits, outlined) = if names.len() == 1 {
                rayon::join(search, || Some(outline(text)))
            } else {
                let hits = search();
                let outlined = (!hits.is_empty()).then(|| outline(text));
                (hits, outlined)
            };
            if let Some(outline) = outlined.transpose()? {
                let text = if text.capacity() > 2 * text.len() { text.clone() } else { std::mem::take(text) };
                sources[module].get_or_init(|| Some(ModuleText { text, outline }));
            }
            Ok(hits)
        };
        let modules = (0..names.len()).into_par_iter().with_max_len(32);
        let hits: Vec<_> = modules.map_init(Vec::new, scan_module).collect::<Result<_, _>>()?;
        Ok(Self { names, hits: hits.concat(), sources, read })
    }

    pub fn is_lone_script(&self) -> bool {
        matches!(self.names[..], [name] if !name.contains("/root/"))
    }

    pub(super) fn source(&self, module: usize) -> Option<&ModuleText> {
        let load = || {
            let mut text = Vec::new();
            (self.read)(module, &mut text).ok()?;
            Some(ModuleText { outline: outline(&text).ok()?, text })
        };
        self.sources[module].get_or_init(load).as_ref()
    }

    /// The text from each place where `marker` was found to the end of its module.
    pub fn places(&self, marker: &Marker) -> impl Iterator<Item = &[u8]> {
        let hits = self.hits.iter().filter(move |hit| hit.0 == marker.text);
        hits.filter_map(|(_, module, at)| Some(&self.source(*module)?.text[*at..]))
    }
}
