//! The samplings behind one reply. Each has a prompt of its own, and an advisor's is on another model.

use super::fields::{Counts, part, text};
use crate::audit::{Service, Tokens};

pub struct Sampling {
    /// That of an advisor.
    pub model: Option<String>,
    pub service: Service,
    pub tokens: Tokens<u32>,
}

/// The first sampling's tokens, and the other samplings.
pub fn split(counts: &Counts) -> (Tokens<u32>, Vec<Sampling>) {
    let (whole, service) = (counts.tokens(), counts.service());
    let iterations: Vec<Counts> = part(counts.iterations);
    if iterations.is_empty() {
        return (whole, Vec::new());
    }
    let of_kind = |kind: &'static str| iterations.iter().filter(move |own| text(&own.kind) == Some(kind));
    let mut own: Vec<_> = of_kind("message").map(Counts::tokens).collect();
    let mut sum = Tokens::<u32>::default();
    own.iter().for_each(|tokens| sum.combine(tokens, u32::saturating_add));
    let lacking = whole.cache_write_1h_tokens.saturating_sub(sum.cache_write_1h_tokens);
    (sum.cache_write_1h_tokens, sum.web_searches) = (whole.cache_write_1h_tokens, whole.web_searches);
    if own.is_empty() || sum != whole {
        own = vec![whole];
    } else {
        share_out(lacking, &mut own);
        own[0].web_searches = whole.web_searches;
    }
    // An advisor runs where the reply does, and never in fast mode.
    let advice = of_kind("advisor_message").map(|counts| Sampling {
        model: Some(text(&counts.model).unwrap_or("unknown").into()),
        service: Service { is_fast: false, is_advice: true, ..service },
        tokens: counts.tokens(),
    });
    let further = own[1..].iter().map(|tokens| Sampling { model: None, service, tokens: *tokens });
    (own[0], further.chain(advice).collect())
}

/// The reply may say how many writes were for an hour where its iterations do not.
fn share_out(mut for_an_hour: u32, samplings: &mut [Tokens<u32>]) {
    for tokens in samplings {
        let taken = for_an_hour.min(tokens.cache_write_tokens.saturating_sub(tokens.cache_write_1h_tokens));
        tokens.cache_write_1h_tokens += taken;
        for_an_hour -= taken;
    }
}
