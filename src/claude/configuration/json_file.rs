//! Settings and plugins' manifests, and the copies of them that a release gets.
//!
//! A copy has the file's own layout, comments, types and faults. Only words are taken out.

use super::allowlist;
use super::mask::Mask;
use crate::claude::hooks::as_input;
use crate::explain::{Item, Scope};
use jsonc_parser::cst::{CstContainerNode, CstLeafNode, CstNode, CstObject, CstRootNode, ObjectPropName};
use serde_json::Value;
use std::collections::BTreeMap;

const BYTE_ORDER_MARK: char = '\u{feff}';
/// Nothing under these is kept, not even a word that the release has.
const PRIVATE: [&str; 5] = ["env", "headers", "args", "ask", "options"];
/// Switches that would keep a confined release from starting.
const TURNED_OFF: [&[&str]; 2] = [&["sandbox", "enabled"], &["forceRemoteSettingsRefresh"]];
/// Some releases accept no other `$schema` than their own, which is here.
const PUBLIC_SCHEMAS: &str = "https://json.schemastore.org/";
/// In managed settings they would refuse the made-up login.
const LOGIN_RULES: [&str; 2] = ["forceLoginMethod", "forceLoginOrgUUID"];

fn parse(text: &str) -> Result<CstRootNode, usize> {
    CstRootNode::parse(text.trim_start_matches(BYTE_ORDER_MARK), &Default::default())
        .map_err(|fault| fault.line_display())
}

/// What the most lenient reader would make of it, or the line at which that gives up.
pub fn content(text: &str) -> Result<Value, usize> {
    Ok(parse(text)?.to_serde_value().unwrap_or_default())
}

/// The first line that is not strict JSON.
pub fn faulty_line(text: &str) -> Option<usize> {
    serde_json::from_str::<serde::de::IgnoredAny>(text.trim_start_matches(BYTE_ORDER_MARK))
        .err()
        .map(|fault| fault.line())
}

pub struct Copier<'c> {
    pub mask: Mask<'c>,
    pub links: &'c BTreeMap<String, String>,
}

impl Copier<'_> {
    /// A settings file is given `items`, in place of those that it has.
    pub fn copy(&mut self, text: &str, scope: Scope, items: &[&Item]) -> String {
        let Ok(root) = parse(text) else { return self.mask.all(text) };
        if scope != Scope::Plugin {
            replace_items(&root, items);
        }
        if let Some(settings) = root.object_value().filter(|_| scope == Scope::Managed) {
            LOGIN_RULES.into_iter().for_each(|name| set(&settings, &[name.into()], None));
        }
        let paths: Vec<_> = items.iter().map(|item| &item.path[..]).collect();
        root.children().into_iter().for_each(|node| self.visit(node, &mut Vec::new(), &paths));
        let mark = if text.starts_with(BYTE_ORDER_MARK) { "\u{feff}" } else { "" };
        format!("{mark}{root}")
    }

    fn visit(&mut self, node: CstNode, path: &mut Vec<String>, items: &[&[String]]) {
        match node {
            CstNode::Container(CstContainerNode::ObjectProp(member)) => {
                path.push(member.decoded_name().unwrap_or_default());
                let is_kept =
                    items.iter().any(|item| item.starts_with(path)) || self.links.contains_key(&path[path.len() - 1]);
                match member.name().filter(|_| !is_kept) {
                    Some(ObjectPropName::String(name)) => {
                        name.set_raw_value(self.masked(&name.raw_value(), &path[..path.len() - 1]))
                    }
                    Some(ObjectPropName::Word(name)) => {
                        name.set_raw_value(self.masked(&name.to_string(), &path[..path.len() - 1]))
                    }
                    None => {}
                }
                member.children().into_iter().skip(1).for_each(|child| self.visit(child, path, items));
                path.pop();
            }
            CstNode::Container(container) => {
                container.children().into_iter().for_each(|child| self.visit(child, path, items))
            }
            CstNode::Leaf(CstLeafNode::Comment(comment)) => comment.set_raw_value(self.mask.all(&comment.raw_value())),
            CstNode::Leaf(CstLeafNode::StringLit(string)) => {
                let text = string.decoded_value().unwrap_or_default();
                if !items.contains(&&path[..]) || !allowlist::passes_entry(path, &text) {
                    string.set_raw_value(self.string(&string.raw_value(), &text, path));
                }
            }
            CstNode::Leaf(CstLeafNode::NumberLit(number)) if is_private(path) && !items.contains(&&path[..]) => {
                number.set_raw_value("1".into())
            }
            CstNode::Leaf(CstLeafNode::BooleanLit(switch)) if TURNED_OFF.iter().any(|own| own == path) => {
                switch.set_value(false)
            }
            CstNode::Leaf(_) => {}
        }
    }

    fn masked(&mut self, raw: &str, path: &[String]) -> String {
        if is_private(path) { self.mask.all(raw) } else { self.mask.structure(raw) }
    }

    /// `raw` is the string as it is written, and `text` what it says.
    fn string(&mut self, raw: &str, text: &str, path: &[String]) -> String {
        let name = path.last().map_or("", String::as_str);
        let is_version =
            semver::Version::parse(text).is_ok_and(|version| version.pre.is_empty() && version.build.is_empty());
        match self.links.get(text) {
            _ if text.trim().is_empty() => raw.into(),
            _ if name == "command" => "\"true\"".into(),
            // Each names a program whose output the release would wait for. An empty one is as good as none.
            _ if ["Helper", "Refresh", "Export"].iter().any(|end| name.ends_with(end)) => "\"\"".into(),
            // Such a rule keeps the model from calling a skill, as a run must, but not the user.
            _ if name == "deny" && text.starts_with("Skill") => self.mask.all(raw),
            _ if is_private(path) => self.mask.all(raw),
            Some(link) => Value::from(link.as_str()).to_string(),
            None if is_version || text.starts_with(PUBLIC_SCHEMAS) => raw.into(),
            // A marketplace may bear an official name only if it comes from an official repository.
            None if name == "repo" => self.mask.names(raw),
            None => self.mask.structure(raw),
        }
    }
}

fn is_private(path: &[String]) -> bool {
    path.iter().any(|name| PRIVATE.contains(&name.as_str()))
}

fn replace_items(root: &CstRootNode, items: &[&Item]) {
    let content = root.to_serde_value().unwrap_or_default();
    let written = allowlist::settings(&content);
    let whole = |path: &[String]| path.iter().fold(&content, |parent, name| &parent[name]);
    for (path, _) in written.iter().filter(|(path, _)| items.iter().all(|item| item.path != *path)) {
        // Of a list of rules, only those about agents are the item.
        let is_other = |entry: &&Value| !entry.as_str().is_some_and(|entry| allowlist::passes_entry(path, entry));
        let others = whole(path).as_array().map(|entries| entries.iter().filter(is_other).cloned().collect::<Vec<_>>());
        set(&root.object_value_or_set(), path, others.filter(|others| !others.is_empty()).map(Value::from).as_ref());
    }
    for item in
        items.iter().filter(|item| !written.iter().any(|(path, value)| (path, value) == (&item.path, &item.value)))
    {
        set(&root.object_value_or_set(), &item.path, Some(&item.value));
    }
}

/// Sets or, given nothing, removes a member, also where its name is written twice.
fn set(object: &CstObject, path: &[String], value: Option<&Value>) {
    let Some((name, inner)) = path.split_first() else { return };
    let mut members = object.properties();
    members.retain(|member| member.decoded_name().as_ref() == Some(name));
    if members.is_empty() && value.is_some() {
        members.push(object.append(name, as_input(&Value::Null)));
    }
    for member in members {
        match value {
            _ if !inner.is_empty() => set(&member.object_value_or_set(), inner, value),
            Some(value) => member.set_value(as_input(value)),
            None => member.remove(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copied(text: &str, items: &[(&[&str], Value)]) -> String {
        let item = |(path, value): &(&[&str], Value)| Item {
            scope: Scope::User,
            file: None,
            path: path.iter().map(ToString::to_string).collect(),
            value: value.clone(),
        };
        let items: Vec<_> = items.iter().map(item).collect();
        let knows =
            |word: &str| ["theme", "dark", "hooks", "command", "apiKeyHelper", "env", "Bash", "days"].contains(&word);
        Copier { mask: Mask::new(&knows), links: &BTreeMap::new() }.copy(
            text,
            Scope::User,
            &items.iter().collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_copy_has_the_faults_of_its_original() {
        let text = "\u{feff}{\r\n  // mine\r\n  \"model\": \"haiku\", \"days\": \"soon\", \"theme\": \"dark\",\r\n}";
        assert_eq!(copied(text, &[(&["model"], "haiku".into())]), text.replace("mine", "qaaa").replace("soon", "qbaa"));
    }

    #[test]
    fn nothing_that_could_act_or_leak_is_copied() {
        let text =
            r#"{"apiKeyHelper":"dark","hooks":[{"command":"> hush"}],"env":{"dark":"dark","hush":1234},"hush":"hush"}"#;
        let expected =
            r#"{"apiKeyHelper":"","hooks":[{"command":"true"}],"env":{"qaaa":"qaaa","qbaa":1},"qbaa":"qbaa"}"#;
        assert_eq!(copied(text, &[]), expected);
    }

    #[test]
    fn items_are_left_out_changed_and_added() {
        let text =
            r#"{"model":"opus","effortLevel":"low","model":"haiku","permissions":{"deny":["Bash","Agent(Plan)"]}}"#;
        let items: [(&[&str], Value); 3] = [
            (&["effortLevel"], "max".into()),
            (&["env", "ANTHROPIC_MODEL"], "x".into()),
            (&["permissions", "deny"], ["Agent(Plan)"].into()),
        ];
        let expected =
            r#"{"effortLevel":"max","permissions":{"deny":["Bash","Agent(Plan)"]},"env":{"ANTHROPIC_MODEL":"x"}}"#;
        assert_eq!(content(&copied(text, &items)).unwrap().to_string(), expected);
        assert!(!copied(text, &[]).contains("Plan") && copied(text, &[]).contains("Bash"));
    }
}
