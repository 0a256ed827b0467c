//! Prices, worked back from the cost that a release reports for usage that we made up.
//!
//! A cost is one number and a pair of prices is two. So one kind of token is used once and the other
//! many times: the first price is then the remainder, and the second the multiple.

use crate::claude::PRODUCT;
use crate::facts::{Fact, Testimony, key, model};
use crate::lab::TokenCounts;
use serde_json::{Value, json};

pub const USAGE: TokenCounts =
    TokenCounts { input_tokens: 1, output_tokens: 100_000, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
/// Small enough to stay below any long-context price.
pub const CACHE_USAGE: TokenCounts =
    TokenCounts { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 1, cache_creation_input_tokens: 40_000 };

/// The two prices in dollars a million tokens, given that the first is below `ceiling`.
fn split(cost: &Value, many: u64, ceiling: f64) -> Option<(Value, Value)> {
    let millionths = (cost.as_f64()? * 1e10).round() / 1e4;
    let multiple = (millionths / ceiling).floor() * ceiling;
    let once = ((millionths - multiple) * 1e4).round() / 1e4;
    (once > 0.0 && multiple > 0.0).then(|| (model::number(once), model::number(multiple / many as f64)))
}

/// Reads the `result` event of a session whose main model was `main`.
pub fn testify(main: &str, result: &Value, out: &mut Testimony) {
    let mut price = |id: &str, cost: &Value| {
        if let Some((input, output)) = split(cost, USAGE.output_tokens, 100.0) {
            out.state(model::key(id, "price"), json!({"input": input, "output": output}));
        }
    };
    let Some(by_model) = result["modelUsage"].as_object() else {
        return price(main, result.get("total_cost_usd").unwrap_or(&result["cost_usd"]));
    };
    let counts = |usage: &Value| {
        ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]
            .map(|name| usage[name].as_u64())
    };
    let used_exactly = |wanted: TokenCounts| {
        let wanted = [
            wanted.input_tokens,
            wanted.output_tokens,
            wanted.cache_read_input_tokens,
            wanted.cache_creation_input_tokens,
        ];
        by_model.iter().find(|(_, usage)| counts(usage) == wanted.map(Some))
    };
    if let Some((id, usage)) = used_exactly(USAGE) {
        price(id, &usage["costUSD"]);
    }
    if let Some((id, usage)) = used_exactly(CACHE_USAGE)
        && let Some((read, write)) = split(&usage["costUSD"], CACHE_USAGE.cache_creation_input_tokens, 10.0)
    {
        out.state(model::key(id, "cache_price"), json!({"read": read, "write": write}));
    }
}

/// A release that has no price for a model uses another model's as an estimate. So where two families
/// cost the same, one of the two is no list price, and a run cannot tell which.
pub fn withdraw_estimates(out: &mut Testimony) {
    let priced: Vec<_> = out.facts.iter().filter(|(key, _)| key::matches("model.*.price", key)).collect();
    let mut doubtful = Vec::new();
    for (key, fact) in &priced {
        let is_twin = |(other, own): &(&String, &Fact)| {
            own.value == fact.value && PRODUCT.family_rank(other) != PRODUCT.family_rank(key)
        };
        if priced.iter().any(is_twin) {
            doubtful.push(key::name_of(key::parts(key).name));
        }
    }
    for key in doubtful.iter().flat_map(|id| ["price", "cache_price"].map(|field| model::key(id, field))) {
        out.withdraw(&key, "the release gives two families one price, so one of them is only its estimate");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_prices_come_back_from_one_cost() {
        for (input, output) in [(15.0, 75.0), (0.1, 0.5), (0.8, 4.0), (0.25, 1.25)] {
            let cost = json!(input / 1e6 + 100_000.0 / 1e6 * output);
            assert_eq!(split(&cost, 100_000, 100.0), Some((model::number(input), model::number(output))));
        }
        assert_eq!(split(&json!(0), 100_000, 100.0), None);
    }
}
