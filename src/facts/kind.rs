//! What the catalog says of each kind of key.

use super::{Condition, Witness};
use serde::Serialize;

/// One entry of the [catalog](super::catalog).
pub struct Kind {
    /// The patterns that select it.
    pub keys: &'static [&'static str],
    /// For the manual's table of keys. An entry without it only refines the next one that has it.
    pub meaning: &'static str,
    pub witnesses: &'static [Witness],
    /// What a sentence or a table calls it. Kinds with one label that move alike share a sentence.
    pub label: &'static str,
    /// What a sentence says for null.
    pub absent: &'static str,
    pub wording: Wording,
    pub weight: Weight,
    /// Among the sentences of one weight, the lowest comes first.
    pub order: u8,
    pub follows: Follows,
    pub ranking: Ranking,
    /// What its observed value depends on besides the account and the remote flags, on which all do.
    pub varies_with: &'static [Condition],
    /// The source and a run measure it differently, so that they never agree.
    pub differs_by_witness: bool,
    /// A terminal has the same fact under a key of its own; see [`super::key::in_terminal`].
    pub differs_by_surface: bool,
    pub uses: &'static [Use],
    /// How release notes speak of it. An entry tells of a change if it fits one of these; see `notes::terms`.
    pub notes: &'static [&'static str],
    /// An entry that fits only one of these may tell of it in other words.
    pub topic: &'static [&'static str],
}

impl Kind {
    /// A detail that is printed as it is, and that the notes mention by name.
    pub const PLAIN: Self = Self {
        keys: &[],
        meaning: "",
        witnesses: &[Witness::Declared, Witness::Observed],
        label: "",
        absent: "none",
        wording: Wording::Raw,
        weight: Weight::Detail,
        order: u8::MAX,
        follows: Follows::Nothing,
        ranking: Ranking::ByBound,
        varies_with: &[],
        differs_by_witness: false,
        differs_by_surface: false,
        uses: &[],
        notes: &["{name}"],
        topic: &[],
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    /// Models, effort, limits and what decides them.
    Cost,
    /// Which agents there are, and how they are started.
    Agents,
    Tools,
    /// Variables, prompts and the like, which a report only counts.
    Detail,
}

/// The sentence that tells of a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wording {
    /// "The LABEL of WHO goes from A to B", then this unit.
    Of(&'static str),
    /// This lead, then "from A to B".
    Lead(&'static str),
    /// This lead, then what a list gains and loses.
    ListOf(&'static str),
    /// "WHO moves from A to B", with the cap and the model that come of it.
    ModelRule,
    /// Like `Of`, with the two list prices.
    ModelInUse,
    /// "The LABEL of WHO gains A; loses B".
    ListFor,
    /// A size that drifts, so that only a jump is worth a sentence.
    Size,
    Background,
    /// The first sentence if it becomes true, the second if false.
    Switch(&'static str, &'static str),
    Existence,
    Offer,
    Tools,
    /// A list whose order counts.
    Precedence,
    Reach,
    /// A field of a definition, by its own name.
    Field,
    /// A field that a request gains, loses or fills otherwise.
    RequestField,
    /// The key and the two values.
    Raw,
}

/// What a change needs no sentence of its own beside. All of a subject's facts follow its coming and going.
#[derive(Clone, Copy, PartialEq)]
pub enum Follows {
    Nothing,
    /// A change of this field of the same subject.
    Field(&'static str),
    /// The same, but only in the same release.
    FieldAtOnce(&'static str),
    /// A new model for the same subject. The notes often leave these out, so the sentence names them.
    Model,
    /// The one agent that it gains or loses, if that came, went or changed its model.
    Agent,
}

/// How values stand against the bound of a claim, and how the timeline shades them.
#[derive(Clone, Copy, PartialEq)]
pub enum Ranking {
    Families,
    Efforts,
    Numbers,
    /// Whichever of those the bound is.
    ByBound,
}

/// Where a kind is taken when the user names no key.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// In the JSON of `current`.
    Current,
    Stamp,
    /// A gate does not pass while it is unknown.
    Gate,
    /// Watched for what the user's remote flags do to it, and compared between accounts.
    Watched,
    /// In the table of limits.
    Limits,
}
