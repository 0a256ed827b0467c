//! Model ids and numbers, as keys and values hold them.

/// The id under which a model is catalogued: without its date, its `[1m]` mark and what a provider adds,
/// which is a path, a region and a vendor before it, or a revision after it.
pub fn canonical(model: &str) -> &str {
    let model = model.rsplit('/').next().unwrap_or(model);
    let mut model = model.split(['[', '@']).next().unwrap_or(model);
    while let Some((_, id)) =
        model.split_once('.').filter(|(lead, _)| !lead.contains(|c: char| c.is_ascii_digit() || c == ':'))
    {
        model = id;
    }
    if let Some((id, revision)) = model.rsplit_once("-v")
        && revision.starts_with(|c: char| c.is_ascii_digit())
        && revision.bytes().all(|byte| byte.is_ascii_digit() || byte == b':')
    {
        model = id;
    }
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_model_has_one_id_at_every_provider() {
        for id in [
            "m-4-5",
            "m-4-5[1m]",
            "m-4-5-20250929",
            "m-4-5@20250929",
            "us-gov.acme.m-4-5-20250929-v1:0",
            "eu.acme.m-4-5-v1",
            "arn:aws:bedrock:us-east-1:1:inference-profile/us.acme.m-4-5-20250929-v1:0",
        ] {
            assert_eq!(super::canonical(id), "m-4-5", "{id}");
        }
        assert_eq!(super::canonical("m-5.1-vision"), "m-5.1-vision");
    }
}
