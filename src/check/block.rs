//! The TOML of a block. Anything that it does not recognise is an error, so a typo never passes.

use super::{Found, Malformed};
use crate::facts::{Account, Product, Range, key, model, version};
use crate::releases::Releases;
use semver::Version;
use serde_json::Value;
use std::ops::RangeBounds;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const MAX_BLOCK_BYTES: usize = 1 << 20;
const OPERATORS: [&str; 6] = ["equals", "one_of", "at_most", "at_least", "unchanged", "absent"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum About {
    #[default]
    Defaults,
    /// The setup that `explain` sees.
    Mine,
    /// What the transcripts show.
    Ran,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// Null for "absent".
    Equals(Value),
    OneOf(Vec<Value>),
    AtMost(Value),
    AtLeast(Value),
    /// The same as on the block's release.
    Unchanged,
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub line: usize,
    pub key: String,
    pub test: Test,
}

#[derive(Clone, Debug)]
pub struct Waiver {
    pub line: usize,
    pub key: String,
    pub reason: String,
    pub releases: Range,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub line: usize,
    /// The id of the one that it is about.
    pub product: &'static str,
    /// The release that it was verified on, and the line that says so.
    pub release: Option<(Version, usize)>,
    pub integrity: Option<(String, usize)>,
    pub about: About,
    /// Those that it names; see [`Block::accounts`].
    pub named_accounts: Vec<&'static Account>,
    pub claims: Vec<Claim>,
    pub waivers: Vec<Waiver>,
}

struct Reader<'f> {
    found: &'f Found,
    product: &'f Product,
    line_ends: Vec<usize>,
}

impl Reader<'_> {
    fn line(&self, offset: usize) -> usize {
        self.found.line + self.line_ends.partition_point(|end| *end < offset)
    }

    fn fault<T>(&self, at: &Spanned<T>, why: impl Into<String>) -> Malformed {
        Malformed { line: self.line(at.span().start), why: why.into() }
    }

    fn text<'v>(&self, value: &'v Spanned<DeValue>) -> Result<&'v str, Malformed> {
        value
            .get_ref()
            .as_str()
            .filter(|text| !text.trim().is_empty())
            .ok_or_else(|| self.fault(value, "text in quotes is expected here"))
    }

    fn json(&self, value: &Spanned<DeValue>) -> Result<Value, Malformed> {
        let unusable = || self.fault(value, "no fact has a value of this kind");
        Ok(match value.get_ref() {
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Boolean(truth) => (*truth).into(),
            DeValue::Integer(number) => {
                i64::from_str_radix(number.as_str(), number.radix()).map_err(|_| unusable())?.into()
            }
            DeValue::Float(number) => model::number(
                number.as_str().parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(unusable)?,
            ),
            DeValue::Array(items) => items.iter().map(|item| self.json(item)).collect::<Result<_, _>>()?,
            DeValue::Table(table) => table
                .iter()
                .map(|(name, part)| Ok((name.get_ref().to_string(), self.json(part)?)))
                .collect::<Result<_, _>>()?,
            DeValue::Datetime(_) => return Err(unusable()),
        })
    }

    /// A key may be quoted whole, or written with bare dots, which TOML reads as tables.
    fn claims(&self, table: &DeTable, prefix: &str, claims: &mut Vec<Claim>) -> Result<(), Malformed> {
        for (name, value) in table {
            let (word, line) = (name.get_ref().as_ref(), self.line(name.span().start));
            let key = if prefix.is_empty() { word.to_owned() } else { format!("{prefix}.{word}") };
            let (key, test) = match value.get_ref() {
                _ if !prefix.is_empty() && OPERATORS.contains(&word) => (prefix.to_owned(), self.test(word, value)?),
                DeValue::Table(inner) if inner.is_empty() => {
                    return Err(self.fault(name, format!("`{key}` claims nothing")));
                }
                DeValue::Table(inner) => {
                    self.claims(inner, &key, claims)?;
                    continue;
                }
                _ => (key, Test::Equals(self.json(value)?)),
            };
            claims.push(Claim { line, key, test });
        }
        Ok(())
    }

    fn test(&self, operator: &str, operand: &Spanned<DeValue>) -> Result<Test, Malformed> {
        Ok(match (operator, self.json(operand)?) {
            ("equals", value) => Test::Equals(value),
            ("one_of", Value::Array(options)) if !options.is_empty() => Test::OneOf(options),
            ("one_of", _) => return Err(self.fault(operand, "`one_of` takes a list of values")),
            ("unchanged", Value::Bool(true)) => Test::Unchanged,
            ("absent", Value::Bool(true)) => Test::Equals(Value::Null),
            ("unchanged" | "absent", _) => return Err(self.fault(operand, format!("`{operator}` takes only `true`"))),
            (_, bound) if !self.is_bound(&bound) => {
                let (efforts, families) = (self.product.efforts.join(", "), self.product.families.join(", "));
                let why = match self.product.families {
                    [] => format!("`{operator}` takes a number or an effort ({efforts}); for models, use `one_of`"),
                    _ => format!("`{operator}` takes a number, an effort ({efforts}) or a model family ({families})"),
                };
                return Err(self.fault(operand, why));
            }
            ("at_most", bound) => Test::AtMost(bound),
            (_, bound) => Test::AtLeast(bound),
        })
    }

    fn is_bound(&self, value: &Value) -> bool {
        let is_ranked = |name| self.product.efforts.contains(&name) || self.product.families.contains(&name);
        value.is_number() || value.as_str().is_some_and(is_ranked)
    }

    fn accounts(&self, value: &Spanned<DeValue>) -> Result<Vec<&'static Account>, Malformed> {
        let names = match value.get_ref() {
            DeValue::Array(names) if !names.is_empty() => {
                names.iter().map(|name| self.text(name)).collect::<Result<_, _>>()?
            }
            _ => vec![self.text(value)?],
        };
        self.product.accounts_named(&names).map_err(|why| self.fault(value, why.to_string()))
    }

    fn waiver(&self, entry: &Spanned<DeValue>) -> Result<Waiver, Malformed> {
        let form =
            || self.fault(entry, "a waiver has exactly `key`, `reason` and `releases`, such as \"2.1.340..2.1.360\"");
        entry.get_ref().as_table().filter(|table| table.len() == 3).ok_or_else(form)?;
        let field = |name: &str| self.text(entry.get_ref().get(name).ok_or_else(form)?);
        Ok(Waiver {
            line: self.line(entry.span().start),
            key: field("key")?.into(),
            reason: field("reason")?.into(),
            releases: field("releases")?
                .parse()
                .map_err(|why| self.fault(entry, format!("in a waiver's `releases`, {why}")))?,
        })
    }
}

impl Block {
    /// Who its claims are about. A stamp that names nobody was made when there was only the first account.
    pub fn accounts(&self, releases: &Releases) -> Vec<&'static Account> {
        match (&self.named_accounts[..], &self.release) {
            ([], Some(_)) => vec![releases.product().first_account()],
            ([], None) => releases.audience.accounts.clone(),
            (named, _) => named.to_vec(),
        }
    }

    /// A block that names no product is about the first.
    pub fn parse(found: &Found, products: &[&Product]) -> Result<Self, Malformed> {
        let mut reader = Reader {
            found,
            product: products[0],
            line_ends: found.text.match_indices('\n').map(|(at, _)| at).collect(),
        };
        let whole = |why: &str| Malformed { line: found.line, why: why.into() };
        if found.text.len() > MAX_BLOCK_BYTES {
            return Err(whole("the block is over the limit of 1 MiB"));
        }
        let table = DeTable::parse(&found.text).map_err(|error| Malformed {
            line: reader.line(error.span().map_or(0, |span| span.start)),
            why: format!("not valid TOML: {}", error.message()),
        })?;
        if let Some(value) = table.get_ref().get("product") {
            let (id, ids) = (reader.text(value)?, products.iter().map(|own| format!("\"{}\"", own.id)));
            let unknown = reader.fault(value, format!("`product` is {}", ids.collect::<Vec<_>>().join(" or ")));
            reader.product = products.iter().find(|own| own.id.eq_ignore_ascii_case(id)).ok_or(unknown)?;
        }
        let mut block = Self { line: found.line, product: reader.product.id, ..Self::default() };
        for (name, value) in table.get_ref() {
            let line = reader.line(value.span().start);
            match (name.get_ref().as_ref(), value.get_ref()) {
                ("release", _) => {
                    let release = version(reader.text(value)?);
                    block.release = Some((release.ok_or_else(|| reader.fault(value, "`release` is a version, such as \"2.1.318\""))?, line));
                }
                ("integrity", _) => block.integrity = Some((reader.text(value)?.into(), line)),
                ("product", _) => {}
                ("account", _) => block.named_accounts = reader.accounts(value)?,
                ("about", about) if about.as_str() == Some("mine") => block.about = About::Mine,
                ("about", about) if about.as_str() == Some("ran") => block.about = About::Ran,
                ("about", about) if about.as_str() == Some("defaults") => {}
                ("about", _) => return Err(reader.fault(value, "`about` is \"defaults\", \"mine\" or \"ran\"")),
                ("claims", DeValue::Table(claims)) => reader.claims(claims, "", &mut block.claims)?,
                ("waivers", DeValue::Array(waivers)) => block.waivers = waivers.iter().map(|entry| reader.waiver(entry)).collect::<Result<_, _>>()?,
                (other, _) => return Err(reader.fault(name, format!("`{other}` is not `release`, `integrity`, `product`, `account`, `about`, `[claims]` or `[[waivers]]`; claims go under `[claims]`"))),
            }
        }
        if let Some((_, line)) = block.release.as_ref().filter(|_| block.about == About::Ran) {
            return Err(Malformed {
                line: *line,
                why: "a block about what ran is about no `release`; leave it out".into(),
            });
        }
        block.claims.sort_by_key(|claim| claim.line);
        if let Some(claim) = block.claims.iter().find(|claim| claim.test == Test::Unchanged && block.release.is_none())
        {
            return Err(Malformed { line: claim.line, why: "`unchanged` needs a `release` to compare with".into() });
        }
        if let Some(waiver) =
            block.waivers.iter().find(|waiver| !block.claims.iter().any(|claim| key::overlap(&waiver.key, &claim.key)))
        {
            return Err(Malformed {
                line: waiver.line,
                why: format!("no claim of this block is about `{}`", waiver.key),
            });
        }
        if block.claims.is_empty() {
            Err(whole("the block has no claims; they go under `[claims]`"))
        } else {
            Ok(block)
        }
    }
}

impl Waiver {
    pub fn covers(&self, key: &str, release: &Version) -> bool {
        key::matches(&self.key, key) && self.releases.contains(release)
    }
}
