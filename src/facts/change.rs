//! A difference between two snapshots.

use super::Account;
use semver::Version;
use serde::Serialize;
use serde_json::Value;

/// What the official release notes say about a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Announced,
    /// Mentioned only under this later release.
    Late(Version),
    /// The notes were at hand and do not mention it.
    Silent,
    /// No notes were at hand, or the rules cannot tell.
    #[default]
    Unchecked,
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Announced => "announced",
            Self::Late(_) => "late",
            Self::Silent => "silent",
            Self::Unchecked => "unchecked",
        }
    }

    /// Whether `--silent` keeps it. A change that could not be checked may well be silent.
    pub fn may_be_unannounced(&self) -> bool {
        *self != Self::Announced
    }

    /// Whether the release's own notes left users in the dark.
    pub fn is_unannounced(&self) -> bool {
        matches!(self, Self::Silent | Self::Late(_))
    }
}

impl Serialize for Verdict {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let release = match self {
            Self::Late(release) => Some(("announced_in", release.to_string())),
            _ => None,
        };
        out.collect_map(std::iter::once(("notes", self.name().to_owned())).chain(release))
    }
}

/// An entry of the official notes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    pub release: Version,
    /// Counted from 1.
    pub entry: usize,
}

/// What a verdict rests on.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Grounds {
    /// The entry that mentions the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<Note>,
    /// It was labelled by reading the notes, and is no rule's.
    pub reviewed: bool,
    /// Notes that cover it were read, even if the rules could not tell.
    #[serde(skip)]
    pub is_judged: bool,
    /// The official notes as a page for people.
    #[serde(skip)]
    pub page: &'static str,
    /// That entry or, if none mentions the change, the nearest. Only where it was asked for.
    #[serde(skip)]
    pub quote: Option<Box<(Note, String)>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Change {
    pub key: String,
    /// Null if the fact was absent.
    pub from: Value,
    pub to: Value,
    /// The first release known to have the new value.
    pub first_seen: Option<Version>,
    /// Set when a gap hides the exact release: the change came after this one, by `first_seen`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Version>,
    /// Other releases in which the fact also changed, on its way from `from` to `to`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<Version>,
    /// The day that `first_seen` was published.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    #[serde(flatten)]
    pub notes: Verdict,
    #[serde(flatten)]
    pub grounds: Grounds,
    /// The remote flag that can override the new value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<String>,
    /// Who it hits, where several accounts are reported at once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accounts: Vec<&'static Account>,
}

impl Change {
    /// Where the official notes have the release that the verdict is about.
    pub fn notes_address(&self) -> Option<String> {
        let release = match (&self.grounds.note, &self.notes) {
            (Some(Note { release, .. }), _) | (_, Verdict::Late(release)) => release,
            _ => self.first_seen.as_ref()?,
        };
        let page = Some(self.grounds.page).filter(|page| !page.is_empty())?;
        Some(format!("{page}#{}{}{}", release.major, release.minor, release.patch))
    }

    /// The changes of several accounts as one list, in which each names who it hits. One account's stay as they are.
    pub fn merged<'c>(parts: impl ExactSizeIterator<Item = (&'static Account, &'c [Self])>) -> Vec<Self> {
        let (is_shared, mut merged) = (parts.len() > 1, Vec::<(&Self, Vec<_>)>::new());
        let mut places = std::collections::HashMap::<_, Vec<usize>>::new();
        for (account, changes) in parts {
            for change in changes {
                let rivals = places.entry((&change.key, &change.first_seen)).or_default();
                match rivals.iter().find(|place| merged[**place].0 == change) {
                    Some(place) => merged[*place].1.push(account),
                    None => {
                        rivals.push(merged.len());
                        merged.push((change, if is_shared { vec![account] } else { Vec::new() }));
                    }
                }
            }
        }
        merged.into_iter().map(|(change, accounts)| Self { accounts, ..change.clone() }).collect()
    }
}

/// Releases in which a fact may have changed unseen.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BlindSpot {
    /// A key, or a pattern for a whole family.
    pub key: String,
    pub first: Version,
    pub last: Version,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NotCompared {
    pub key: String,
    pub why: String,
    /// One side knows the fact and the other does not.
    #[serde(skip)]
    pub one_sided: bool,
}
