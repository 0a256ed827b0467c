//! Seeded property tests. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn them into a fuzzing run.

use crate::fixtures;
use agentdiff::check::{Block, Syntax, find_blocks};
use agentdiff::claude::hooks;
use agentdiff::diff::diff;
use agentdiff::facts::{Snapshot, Testimony, Witness};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use std::collections::BTreeMap;

fn config() -> ProptestConfig {
    let given = ProptestConfig::default();
    let rng_seed = if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..given }
}

fn damaged_pin_file() -> impl Strategy<Value = (&'static str, String)> {
    prop::sample::select(&crate::pins::FILES[..]).prop_flat_map(|(name, text)| (Just(name), mutated_text(text)))
}

fn declared(modules: &[(String, String)]) -> anyhow::Result<Testimony> {
    let read = |index: usize, text: &mut Vec<u8>| {
        *text = modules[index].1.clone().into_bytes();
        Ok(())
    };
    Ok(agentdiff::claude::declared::read_modules(modules.iter().map(|(name, _)| name.as_str()).collect(), &read)?
        .testimony)
}

/// `seed` with bytes overwritten, stretches cut out, and bits of syntax put in.
fn mutated(seed: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let syntax = prop::sample::select(vec![
        "\"",
        "'",
        "`",
        "${",
        "{",
        "}",
        "[",
        "]",
        "(",
        "/",
        "\\",
        "\n",
        "\r",
        "---",
        "```",
        "<!--",
        "-->",
        ":",
        "=",
        "é",
        "\u{feff}",
        "agentdiff",
    ]);
    let insert =
        prop_oneof![syntax.prop_map(|text| text.as_bytes().to_vec()), prop::collection::vec(any::<u8>(), 0..5)];
    prop::collection::vec((any::<prop::sample::Index>(), 0..6usize, insert), 0..6).prop_map(move |edits| {
        edits.into_iter().fold(seed.clone(), |mut bytes, (at, cut, insert)| {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + cut), insert);
            bytes
        })
    })
}

fn mutated_text(seed: &str) -> impl Strategy<Value = String> + use<> {
    mutated(seed.into()).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Hosts, ports and paths that are each other's beginnings.
fn address() -> impl Strategy<Value = String> {
    "a\\.test(\\.b)?(:1|:10)?(/a|/ab|/a\\.test){0,2}"
}

const KEYS: [&str; 7] = [
    "agent.A.exists",
    "agent.A.model",
    "agent.A.prompt",
    "agent.B.exists",
    "agent.B.request.model",
    "env.X.default",
    "limit.spawn_depth",
];

fn snapshot() -> impl Strategy<Value = Snapshot> {
    let values = prop::sample::select(vec![json!(1), json!("a"), json!(null), json!({"one_of": ["a", "b"]})]);
    let facts = prop::collection::btree_map(prop::sample::select(&KEYS[..]), prop::option::weighted(0.8, values), 0..7);
    let testimony = (facts, prop::sample::subsequence(vec!["agent.*.exists", "agent.*.model", "limit.*"], 0..=3))
        .prop_map(|(facts, complete): (BTreeMap<_, Option<Value>>, _)| {
            let mut testimony = Testimony::new(1);
            for (key, value) in facts {
                match value {
                    Some(value) => testimony.state(key, value),
                    None => testimony.gap(key, "why"),
                }
            }
            complete.into_iter().for_each(|pattern| testimony.complete(pattern));
            testimony
        });
    (testimony.clone(), testimony)
        .prop_map(|(declared, observed)| Snapshot::merge(semver::Version::new(1, 0, 0), declared, observed))
}

fn steps(old: &Snapshot, new: &Snapshot) -> Vec<(String, Value, Value)> {
    diff(old, new, &[]).changes.into_iter().map(|change| (change.key, change.from, change.to)).collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn renaming_and_reordering_change_no_fact(prefix in "[a-zA-Z_$]{1,3}", salt: u8, order in Just(vec![0, 1, 2, 3]).prop_shuffle()) {
        let renamed = fixtures::modules("9.0.0", "inherit", |name| format!("{prefix}{}", name.bytes().map(|byte| format!("{:02x}", byte ^ salt)).collect::<String>()));
        let reordered: Vec<_> = order.into_iter().map(|index: usize| renamed[index].clone()).collect();
        prop_assert_eq!(declared(&reordered).unwrap(), declared(&fixtures::modules("9.0.0", "inherit", |name| format!("_{name}"))).unwrap());
    }

    #[test]
    fn a_diff_is_empty_against_itself_and_reversible(old in snapshot(), new in snapshot()) {
        prop_assert_eq!(steps(&old, &old), []);
        prop_assert_eq!(steps(&old, &new), steps(&new, &old).into_iter().map(|(key, from, to)| (key, to, from)).collect::<Vec<_>>());
        prop_assert_eq!(&Snapshot::from_json(&old.to_json()).unwrap(), &old);
    }

    #[test]
    fn making_a_fact_unknown_never_adds_a_change(old in snapshot(), new in snapshot(), key in prop::sample::select(&KEYS[..])) {
        let new = Snapshot::merge(new.version.clone(), new.testimony(Witness::Declared), new.testimony(Witness::Observed));
        let [declared, observed] = [Witness::Declared, Witness::Observed].map(|witness| {
            let mut testimony = new.testimony(witness);
            testimony.facts.remove(key);
            testimony.gap(key, "why");
            testimony
        });
        let (before, after) = (steps(&old, &new), steps(&old, &Snapshot::merge(new.version.clone(), declared, observed)));
        // Where the witnesses disagreed, losing the observation uncovers what the declarations said all along.
        let uncovered = |(key, from, to): &(String, Value, Value)| {
            let (old, new) = (old.evidence(key), new.evidence(key));
            (old.declared, new.declared) == (Some(from), Some(to)) && (old.declared, new.declared) != (old.observed, new.observed)
        };
        prop_assert!(after.iter().all(|step| step.0 != key && (before.iter().any(|known| known.0 == step.0) || uncovered(step))), "{before:?} {after:?}");
    }

    #[test]
    fn a_damaged_bun_graph_is_refused_or_read_within_the_file(bytes in mutated(fixtures::elf(&fixtures::payload(&[("/$bunfs/root/a".into(), String::new()), ("/$bunfs/root/b".into(), fixtures::script("9.0.0", "A", "b"))], 52)))) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        if let Ok(bundle) = agentdiff::claude::open(file.path()) {
            prop_assert!((0..bundle.modules.len()).all(|module| bundle.read_module(module, &mut Vec::new()).is_ok()));
        }
    }

    #[test]
    fn damaged_source_is_refused_or_read(text in mutated_text(&fixtures::modules("9.0.0", "inherit", |name| format!("_{name}"))[1].1)) {
        let mut modules = fixtures::modules("9.0.0", "inherit", |name| format!("_{name}"));
        modules[1].1 = text;
        prop_assert!(declared(&modules).err().is_none_or(|why| why.to_string().contains("truncated")));
    }

    #[test]
    fn an_npmrc_lends_a_token_only_to_its_own_host_and_path(own in address(), asked in address()) {
        let text = format!("//{own}/:_authToken=${{T}}\n;c\n@x:registry=\"https://{asked}\"\n");
        let config = agentdiff::registry::Npmrc::parse(&text, |_| Some("hush"));
        let sent = config.credentials(&format!("https://{asked}/package").parse().unwrap()).authorization;
        prop_assert_eq!(sent.is_some(), format!("{asked}/").starts_with(&format!("{own}/")));
    }

    #[test]
    fn a_damaged_npmrc_marks_every_value_that_holds_a_variable(text in mutated_text("//a.test/:_authToken=${T}\nregistry=\"http://${T?}.test\"\nca[]='x${T}'\n")) {
        let config = agentdiff::registry::Npmrc::parse(&text, |_| Some("hush"));
        prop_assert!(config.0.iter().all(|setting| setting.value.contains("hush") == setting.variable.is_some()));
    }

    #[test]
    fn a_damaged_string_table_is_refused_or_read(bytes in mutated(fixtures::compiled_with("9.0.0", fixtures::Table::Packed, &["CLAUDE_CODE_OWL"], ""))) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        if let Ok(bundle) = agentdiff::claude::open(file.path()) {
            prop_assert!(agentdiff::claude::named::Names::scan(&bundle, vec!["fork".into()]).is_ok());
        }
    }

    #[test]
    fn a_block_has_claims_or_a_fault_on_one_of_its_lines(text in mutated_text("```agentdiff\nrelease = \"1.0.0\"\n[claims]\n\"a.*\" = { at_most = 2 }\n```\n<!-- agentdiff\n[claims]\nb = [1.5]\n-->\n")) {
        let lines = 1..=text.split(['\n', '\r']).count() + 1;
        for parsed in find_blocks(&text, Syntax::Prose).map_or_else(|fault| vec![Err(fault)], |found| found.iter().map(|found| Block::parse(found, &[&agentdiff::claude::PRODUCT, &agentdiff::codex::PRODUCT])).collect()) {
            prop_assert!(lines.contains(&parsed.map_or_else(|fault| fault.line, |block| block.claims[0].line)));
        }
    }

    #[test]
    fn editing_settings_keeps_all_else_or_refuses(text in mutated_text("{\"a\": [1], \"hooks\": {\"Stop\": []},\r\n \"z\": \"}\"}")) {
        let installation = agentdiff::hook::Installation { program: "agentdiff".into(), ledger: false, policy: None };
        if let Ok(edited) = hooks::edited(&text, Some((&installation, hooks::CommandForm::Exec))) {
            let [before, after] = [&text, &edited].map(|text| text.trim_start_matches('\u{feff}').parse::<Value>().unwrap());
            prop_assert!(before.as_object().unwrap().iter().all(|(name, value)| name == "hooks" || after[name] == *value));
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_damaged_pin_file_gives_no_version_that_it_does_not_hold((name, text) in damaged_pin_file()) {
        let names = &agentdiff::releases::Vendor::packaging(&agentdiff::claude::Claude).names;
        let pins = agentdiff::pins::Format::by_name(name.as_ref()).unwrap().pins(&text, names).unwrap_or_default();
        let bare = text.replace(['"', '\'', '\\'], "");
        prop_assert!(pins.iter().filter_map(|pin| pin.version().ok()).all(|version| bare.contains(&version.to_string())));
    }

    #[test]
    fn a_pattern_selects_what_its_description_says(pattern in "[ab*]{1,3}(\\.[ab*]{1,3}){0,2}", key in "[ab]{1,2}(\\.[ab]{1,2}){0,3}") {
        let start = if pattern.starts_with('*') { r"(.*\.)?" } else { "" };
        let end = if pattern.ends_with('*') { r"(\..*)?" } else { "" };
        let described = format!("^{start}{}{end}$", pattern.replace('.', r"\.").replace('*', "[^.]*"));
        prop_assert_eq!(agentdiff::facts::key::matches(&pattern, &key), regex::Regex::new(&described).unwrap().is_match(&key));
    }
}
