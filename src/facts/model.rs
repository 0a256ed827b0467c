//! The vocabulary of models and effort levels.

/// Model families, cheapest first. Each is also an alias.
pub const FAMILIES: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];
/// Effort levels, lowest first.
pub const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];

/// Providers other than Anthropic's API, each chosen by `CLAUDE_CODE_USE_` and its name in capitals.
pub const PROVIDERS: [&str; 6] = ["bedrock", "vertex", "foundry", "mantle", "anthropic_aws", "gateway"];

/// The position in [`FAMILIES`] of an alias or a model id.
pub fn family_rank(model: &str) -> Option<usize> {
    let mut words = model.split(|c: char| !c.is_ascii_alphabetic());
    words.find_map(|word| FAMILIES.iter().position(|family| *family == word))
}

pub fn effort_rank(effort: &str) -> Option<usize> {
    EFFORTS.iter().position(|level| *level == effort)
}

/// The id under which a model is catalogued: without its date and its `[1m]` mark.
pub fn canonical(model: &str) -> &str {
    let model = model.split('[').next().unwrap_or(model);
    match model.rsplit_once('-') {
        Some((id, date)) if date.len() == 8 && date.bytes().all(|b| b.is_ascii_digit()) => id,
        _ => model,
    }
}

pub fn key(model: &str, field: &str) -> String {
    format!("model.{}.{field}", super::key::part(canonical(model)))
}

/// A number as snapshots hold it: whole where it can be, so that 5 and 5.0 are one value.
pub fn number(value: f64) -> serde_json::Value {
    if value.fract() == 0.0 && value.abs() < 9e15 { (value as i64).into() } else { value.into() }
}
