//! Keys such as `agent.Explore.model`, and the patterns that select them.

/// Whether `pattern` selects `key`. A `*` stays within one dotted part, except at either end of
/// the pattern: `agent.*.model` leaves out `agent.Plan.request.model`, `agent.Plan.*` takes it.
#[inline]
pub fn matches(pattern: &str, key: &str) -> bool {
    let (pattern, key) = (pattern.as_bytes(), key.as_bytes());
    if pattern.first() != Some(&b'*') {
        // Most patterns fail at one end, and a log tries millions.
        let may_fit = |wanted: Option<&u8>, found| wanted == found || wanted == Some(&b'*');
        return pattern.first() == key.first()
            && may_fit(pattern.last(), key.last())
            && matches_from_start(pattern, key);
    }
    let later_parts = memchr::memchr_iter(b'.', key).map(|dot| &key[dot + 1..]);
    std::iter::once(key).chain(later_parts).any(|tail| matches_from_start(pattern, tail))
}

fn matches_from_start(mut pattern: &[u8], mut key: &[u8]) -> bool {
    // What follows the last star of this part, and what that star has not taken yet.
    let mut retry = None;
    loop {
        (pattern, key) = match (pattern, key) {
            ([b'*'], _) | ([], []) => return true,
            ([b'*', rest @ ..], _) => *retry.insert((rest, key)),
            ([wanted, rest @ ..], [found, tail @ ..]) if wanted == found => {
                retry = retry.filter(|_| *found != b'.');
                (rest, tail)
            }
            _ => match retry {
                Some((rest, [taken, tail @ ..])) if *taken != b'.' => *retry.insert((rest, tail)),
                _ => return false,
            },
        };
    }
}

/// Whether any pattern selects `key`. No patterns at all select everything.
pub fn selected(patterns: &[String], key: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| matches(pattern, key))
}

/// Whether two patterns can select a common key. One that starts with `*` is lined up by its end.
pub fn overlap(a: &str, b: &str) -> bool {
    let fits = |(x, y): (&str, &str)| x.contains('*') && y.contains('*') || matches(x, y) || matches(y, x);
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
    // Keys are too short for a search by words to pay.
    let first_part = |text: &'_ str| {
        text.bytes().position(|byte| byte == b'.').map_or((text.len(), text.len()), |dot| (dot, dot + 1))
    };
    let (end, next) = first_part(key);
    let (topic, rest) = (&key[..end], &key[next..]);
    let (end, next) = first_part(rest);
    Parts { topic, name: &rest[..end], field: &rest[next..] }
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

/// The key of what the main conversation or an agent asks for: its `model` or its `effort`.
pub fn in_use(agent_name: &str, what: &str) -> String {
    if agent_name == MAIN { format!("session.{what}") } else { agent(agent_name, &format!("request.{what}")) }
}

/// The part that makes a key of a headless run into that of the same fact in a terminal.
pub const INTERACTIVE: &str = "interactive";

/// How many parts name the subject of a key: `session`, `agent.Explore` or `tool.spawn`.
fn subject_length(key: &str) -> Option<usize> {
    match parts(key) {
        Parts { topic: topic @ "session", .. } => Some(topic.len()),
        Parts { topic: topic @ ("agent" | "tool"), name, .. } => Some(topic.len() + 1 + name.len()),
        _ => None,
    }
}

/// The key of the same fact in a terminal.
pub fn in_terminal(key: &str) -> Option<String> {
    let (subject, field) = key.split_at_checked(subject_length(key)?)?;
    Some(format!("{subject}.{INTERACTIVE}{field}"))
}

/// The key of the same fact in a headless run, if `key` is of a terminal.
pub fn headless(key: &str) -> Option<String> {
    let (subject, field) = key.split_at_checked(subject_length(key)?)?;
    let field = field.strip_prefix('.')?.strip_prefix(INTERACTIVE).filter(|field| field.starts_with('.'))?;
    Some([subject, field].concat())
}

/// The key that says whether the subject of `key` exists.
pub fn existence(key: &str) -> String {
    let Parts { topic, name, .. } = parts(key);
    [topic, ".", name, ".exists"].concat()
}

/// Whether `key` says that a variable, a model or an agent exists, which a release's names can show.
pub fn is_named_subject(key: &str) -> bool {
    key.ends_with(".exists") && ["env", "model", "agent"].contains(&parts(key).topic)
}

/// What the main conversation is called among the agents.
pub const MAIN: &str = "main";
pub const SPAWN_DEPTH: &str = "limit.spawn_depth";
pub const CONCURRENT: &str = "limit.concurrent_subagents";
pub const PER_SESSION: &str = "limit.subagents_per_session";
pub const SPAWNS_BY_DEFAULT: &str = "tool.spawn.enabled";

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
