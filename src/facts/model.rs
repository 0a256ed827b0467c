//! Model ids and numbers, as keys and values hold them.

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
