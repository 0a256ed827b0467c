//! Built-in agents and their definitions.

use super::definition::Definition;
use super::{Source, fact, has_property, is_prose, property, resolvers};
use crate::facts::{Fact, Testimony, key, text_digest};
use crate::js::{Assumptions, Calls, Marker, Value};
use oxc_ast::ast::Expression;
use serde_json::Value as Json;
use std::collections::BTreeMap;

pub const MARKERS: [Marker; 3] = [
    Marker { text: "agentType:", accept: follows_a_spread },
    Marker::anywhere("built-in\""),
    Marker { text: "whenToUse", accept: |text, at| at > 0 && text[at - 1] != b'.' },
];

/// `{...other, agentType: …}` can take all else from another agent.
fn follows_a_spread(text: &[u8], at: usize) -> bool {
    memchr::memmem::find(&text[at.saturating_sub(16)..at], b"{...").is_some()
}

pub fn testify(source: &Source, out: &mut Testimony) -> Result<(), &'static str> {
    let definitions = find(source, out)?;
    let resolvers = resolvers::Resolvers::find(source, &definitions)?;
    let mut facts: BTreeMap<String, Fact> = BTreeMap::new();
    for definition in &definitions {
        let mut own = fields(source, definition, out);
        let rule = |field: &str, default: &Fact| match own.get(&format!("definition.{field}")) {
            Some(written) => written.clone(),
            None if out.record.gaps.contains_key(&key::agent(&definition.name, "definition.*")) => {
                Fact::unknown("its definition is completed at run time")
            }
            None => default.clone(),
        };
        let rules = [("model", rule("model", &resolvers.model)), ("effort", rule("effort", &resolvers.effort))];
        own.extend(rules.map(|(field, fact)| (field.to_owned(), fact)));
        own.insert("model_cap".into(), resolvers.cap(source, definition));
        own.insert("exists".into(), Fact::new(true));
        for (field, fact) in own.into_iter().filter(|(_, fact)| fact.value != Some(Json::Null)) {
            let known = facts.entry(key::agent(&definition.name, &field)).or_insert_with(|| fact.clone());
            if known.value != fact.value {
                *known = Fact::unknown("the source defines this agent twice, differently");
            }
        }
    }
    facts.into_iter().for_each(|(key, fact)| out.add(key, fact));
    for field in ["exists", "model", "model_cap", "effort", "prompt", "definition.*"] {
        out.complete(format!("agent.*.{field}"));
    }
    Ok(())
}

/// Objects that name an agent, say when to use it and are built in. Other things carry an
/// `agentType` (the main thread, teammates) or are built in (output styles), but not both with a use.
fn find<'a>(source: &Source<'a>, out: &mut Testimony) -> Result<Vec<Definition<'a>>, &'static str> {
    let is_candidate = |expression: &Expression| {
        let spreads = matches!(expression, Expression::ObjectExpression(object) if object.properties.iter().any(|entry| entry.is_spread()));
        has_property(expression, "agentType") && (spreads || has_property(expression, "whenToUse"))
    };
    let mut definitions = Vec::new();
    for site in
        source.program.pieces_with(&MARKERS, &["agentType"])?.into_iter().flat_map(|piece| piece.sites(is_candidate))
    {
        let mut definition = Definition { name: String::new(), site };
        let field = |name| definition.field(source, name).1;
        // The first releases with agents mark them by `location`.
        let origins = ["source", "location"].map(field);
        let is_built_in = origins.iter().any(|origin| origin.as_text() == Some("built-in"));
        let is_in_function = definition.site.ancestors.iter().any(|node| node.is_function_like());
        // Inside a function, an agent of unknown origin is one made from the user's input.
        let is_unreadable =
            origins[0].doubt().is_some() && has_property(definition.site.expression, "whenToUse") && !is_in_function;
        if !(is_built_in || is_unreadable) || matches!(field("whenToUse"), Value::Undefined) {
            continue;
        }
        let Some(name) = field("agentType").as_text().filter(|_| is_built_in).map(str::to_owned) else {
            // A function that copies a name out of some data builds an agent that a server describes, not a default.
            let is_copied = is_in_function
                && property(definition.site.expression, "agentType").is_some_and(Expression::is_member_expression);
            if !is_copied {
                out.gap("agent.*", "an agent's name or origin is computed at run time");
            }
            continue;
        };
        definition.name = name;
        definitions.push(definition);
    }
    // An empty list proves nothing if the source plainly lets the model choose among agents.
    if definitions.is_empty() && source.program.corpus.places(&resolvers::SPAWN_PARAMETER).next().is_some() {
        return Err("the source takes agent types, but no definition was recognised");
    }
    Ok(definitions)
}

fn fields<'a>(source: &Source<'a>, definition: &Definition<'a>, out: &mut Testimony) -> BTreeMap<String, Fact> {
    let mut evaluator = source.assuming(Assumptions { calls: Calls::OutsideConditions, ..source.defaults() });
    let object = definition.object(&mut evaluator);
    let (names, open) = evaluator.keys(&object).unwrap_or((Vec::new(), true));
    if open {
        out.gap(key::agent(&definition.name, "definition.*"), "its definition is completed at run time");
    }
    let mut facts = BTreeMap::new();
    for name in names.iter().filter(|name| &***name != "agentType") {
        let (mut evaluator, mut value) = definition.field(source, name);
        let is_prompt = matches!(&**name, "systemPrompt" | "getSystemPrompt");
        if let Value::Function(_) = value {
            if !is_prompt && &**name != "whenToUse" {
                continue;
            }
            value = evaluator.invoke(&value, &[Value::Unknown("it depends on the session")]);
        }
        let is_text = |option: &Value| matches!(option, Value::Text(_) | Value::Sketch(_));
        let is_prose = |option: &Value| is_text(option) && is_prose(&option.sketched());
        let found = if value.options().iter().all(is_text)
            && (is_prompt || name.starts_with("whenToUse") || value.options().iter().any(is_prose))
        {
            Fact::new(text_digest(&value.sketched()))
        } else {
            fact(&mut evaluator, &value)
        };
        if found.value != Some(Json::Null) {
            facts.insert(if is_prompt { "prompt".into() } else { format!("definition.{}", key::part(name)) }, found);
        }
    }
    facts
}
