//! Keys such as `agent.Explore.model`, and the patterns that select them.

/// Whether `pattern` selects `key`. A `*` stays within one dotted part, except at either end of
/// the pattern: `agent.*.model` leaves out `agent.Plan.request.model`, `agent.Plan.*` takes it.
pub fn matches(pattern: &str, key: &str) -> bool {
    let Some(star) = pattern.find('*') else {
        return pattern == key;
    };
    if star > 0 {
        return key.starts_with(&pattern[..star]) && matches_from_start(pattern, key);
    }
    let later_parts = key.match_indices('.').map(|(dot, _)| &key[dot + 1..]);
    std::iter::once(key).chain(later_parts).any(|tail| matches_from_start(pattern, tail))
}

fn matches_from_start(pattern: &str, key: &str) -> bool {
    let mut parts = key.split('.');
    pattern.split('.').all(|wanted| parts.next().is_some_and(|part| part_matches(wanted, part)))
        && (pattern.ends_with('*') || parts.next().is_none())
}

fn part_matches(pattern: &str, part: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else {
        return pattern == part;
    };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = part.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    between.is_some_and(|text| {
        let next = |text: &'_ str, piece: &str| text.find(piece).map(|at| at + piece.len());
        middle.split('*').try_fold(0, |at, piece| Some(at + next(&text[at..], piece)?)).is_some()
    })
}

/// Whether any pattern selects `key`. No patterns at all select everything.
pub fn selected(patterns: &[String], key: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| matches(pattern, key))
}

/// Whether two patterns can select a common key. One that starts with `*` is lined up by its end.
pub fn overlap(a: &str, b: &str) -> bool {
    let fits = |(x, y): (&str, &str)| x.contains('*') && y.contains('*') || part_matches(x, y) || part_matches(y, x);
    match (a.contains('*'), b.contains('*')) {
        (_, false) => matches(a, b),
        (false, _) => matches(b, a),
        _ if [a, b].iter().any(|pattern| pattern.starts_with('*') && pattern.ends_with('*')) => true,
        _ if a.starts_with('*') || b.starts_with('*') => a.rsplit('.').zip(b.rsplit('.')).all(fits),
        _ => {
            let (a_parts, b_parts) = (a.split('.').count(), b.split('.').count());
            let shorter = if a_parts < b_parts { a } else { b };
            a.split('.').zip(b.split('.')).all(fits) && (a_parts == b_parts || shorter.ends_with('*'))
        }
    }
}

/// A key taken apart: `agent`, `Explore` and `request.model`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parts<'k> {
    pub topic: &'k str,
    pub name: &'k str,
    pub field: &'k str,
}

pub fn parts(key: &str) -> Parts<'_> {
    let mut split = key.splitn(3, '.');
    let mut next = || split.next().unwrap_or("");
    Parts { topic: next(), name: next(), field: next() }
}

/// A name from a release as one part of a key: a dot would split it, a star would widen it.
pub fn part(name: &str) -> String {
    name.replace('%', "%25").replace('.', "%2E").replace('*', "%2A")
}

/// The name that [`part`] encoded.
pub fn name_of(part: &str) -> String {
    part.replace("%2E", ".").replace("%2A", "*").replace("%25", "%")
}

pub fn agent(name: &str, field: &str) -> String {
    format!("agent.{}.{field}", part(name))
}

/// The key that says whether the subject of `key` exists.
pub fn existence(key: &str) -> String {
    let Parts { topic, name, .. } = parts(key);
    [topic, ".", name, ".exists"].concat()
}

/// The agent that a call gets when it names none.
pub const GENERAL_AGENT: &str = "general-purpose";
pub const SPAWN_DEPTH: &str = "limit.spawn_depth";
pub const CONCURRENT: &str = "limit.concurrent_subagents";
pub const PER_SESSION: &str = "limit.subagents_per_session";
pub const LIMITS: [&str; 3] = [SPAWN_DEPTH, CONCURRENT, PER_SESSION];

/// The variable that overrides each limit.
pub const LIMIT_VARIABLES: [(&str, &str); 3] = [
    (SPAWN_DEPTH, "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH"),
    (CONCURRENT, "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS"),
    (PER_SESSION, "CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION"),
];

/// What the names of Claude Code's own variables begin with.
pub const VARIABLE_PREFIXES: [&str; 2] = ["CLAUDE_", "ANTHROPIC_"];
/// What the name of any other variable holds if it sets a model, an effort or a cap.
pub const VARIABLE_TOPICS: [&str; 4] = ["MAX_", "_MODEL", "EFFORT", "THINKING"];

pub fn is_variable_byte(byte: &u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_'
}

pub fn has_variable_prefix(name: &str) -> bool {
    VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// The source holds a prompt's template and a run shows it filled in, so the two never agree.
pub fn differs_by_witness(key: &str) -> bool {
    matches!(parts(key), Parts { topic: "agent", field: "prompt", .. })
}

/// Up to three of `known` that `mistyped` may have meant.
pub fn suggestions<'k>(mistyped: &str, known: impl Iterator<Item = &'k str>) -> Vec<&'k str> {
    let wanted = mistyped.to_lowercase().replace('*', "");
    // Only as much of a key counts as a pattern that ends in a star spells out.
    let length = if mistyped.ends_with('*') { wanted.chars().count() } else { usize::MAX };
    let mut scored: Vec<_> = known
        .map(|key| {
            let lower: String = key.to_lowercase().chars().take(length).collect();
            let bonus = if lower.contains(&wanted) { 0.5 } else { 0.0 };
            (strsim::normalized_damerau_levenshtein(&wanted, &lower) + bonus, key)
        })
        .filter(|(score, _)| *score > 0.5)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(3).map(|(_, key)| key).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_crosses_dots_only_at_the_ends() {
        let key = "agent.Plan.request.model";
        for pattern in ["*", "agent.Plan.*", "*.model", "*req*", "agent.*.request.m*l", key] {
            assert!(matches(pattern, key), "{pattern}");
        }
        for pattern in ["agent.*.model", "agent.Plan", "*.request", "agent.Pl*lan.*"] {
            assert!(!matches(pattern, key), "{pattern}");
        }
    }

    #[test]
    fn patterns_overlap_when_a_key_can_fit_both() {
        assert!(overlap("agent.*.model", "agent.Plan.*"));
        assert!(!overlap("agent.*.model", "agent.*.definition.*"));
        assert!(!overlap("env.*", "limit.*"));
    }

    #[test]
    fn odd_names_stay_one_part() {
        assert_eq!(name_of(parts(&agent("a.b*%2E", "model")).name), "a.b*%2E");
    }
}
