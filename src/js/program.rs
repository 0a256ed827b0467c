//! Parses pieces of a corpus on demand, and finds what a top-level name is bound to.

use super::corpus::{Corpus, Marker};
use super::mutations::{changed_in, lazy_initialiser};
use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};

/// Whole top-level statements of one module.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub module: usize,
    pub statements: &'a [Statement<'a>],
}

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Expression(&'a Expression<'a>),
    Destructured(&'a BindingPattern<'a>, &'a Expression<'a>),
    Function(&'a Function<'a>),
    /// A module's name, and the export taken from it; none for the whole module.
    Import(&'a str, Option<&'a str>),
    /// Declared with no value.
    Empty,
}

type Names<'a> = FxHashMap<&'a [u8], (usize, Vec<usize>)>;

pub struct Program<'a> {
    pub corpus: &'a Corpus<'a>,
    arena: &'a Allocator,
    pieces: RefCell<FxHashMap<(usize, usize), Option<Piece<'a>>>>,
    bindings: RefCell<FxHashMap<(usize, &'a str), Option<Binding<'a>>>>,
    /// The names that each piece changes, by the piece's address.
    changed: RefCell<FxHashMap<usize, Vec<&'a str>>>,
    /// Each module's names, with the first position that may bind each and any further ones.
    names: Vec<OnceCell<Names<'a>>>,
    by_file_name: OnceCell<FxHashMap<&'a str, usize>>,
}

impl<'a> Program<'a> {
    pub fn new(corpus: &'a Corpus<'a>, arena: &'a Allocator) -> Self {
        let names = corpus.names.iter().map(|_| OnceCell::new()).collect();
        Self {
            corpus,
            arena,
            names,
            pieces: RefCell::default(),
            bindings: RefCell::default(),
            changed: RefCell::default(),
            by_file_name: OnceCell::new(),
        }
    }

    /// The pieces that hold one of `markers` and all of `also`. Fails if one of them does not parse.
    pub fn pieces_with(&self, markers: &[Marker], also: &[&str]) -> Result<Vec<Piece<'a>>, &'static str> {
        let needles: Vec<_> = also.iter().map(memchr::memmem::Finder::new).collect();
        self.pieces_where(markers, |_, text| needles.iter().all(|needle| needle.find(text).is_some()))
    }

    /// The pieces that hold one of `markers`, if `wanted` accepts their number among those and their text.
    pub fn pieces_where(
        &self,
        markers: &[Marker],
        wanted: impl Fn(usize, &[u8]) -> bool,
    ) -> Result<Vec<Piece<'a>>, &'static str> {
        let hits = self.corpus.hits.iter().filter(|hit| markers.iter().any(|marker| marker.text == hit.0));
        let place =
            |&(_, module, at): &(_, usize, usize)| Some((module, self.corpus.source(module)?.outline.piece_at(at)?));
        let mut places: Vec<_> = hits.filter_map(place).collect();
        places.dedup();
        let kept = places
            .into_iter()
            .enumerate()
            .filter(|(number, (module, index))| wanted(*number, self.text(*module, *index).unwrap_or_default()));
        kept.map(|(_, (module, index))| self.piece(module, index))
            .collect::<Option<_>>()
            .ok_or("part of the source does not parse")
    }

    fn text(&self, module: usize, index: usize) -> Option<&'a [u8]> {
        let source = self.corpus.source(module)?;
        source.text.get(source.outline.bounds[index]..source.outline.bounds[index + 1])
    }

    pub(super) fn piece(&self, module: usize, index: usize) -> Option<Piece<'a>> {
        *self.pieces.borrow_mut().entry((module, index)).or_insert_with(|| {
            let bytes = self.text(module, index)?;
            let text =
                std::str::from_utf8(bytes).unwrap_or_else(|_| self.arena.alloc_str(&String::from_utf8_lossy(bytes)));
            let options = ParseOptions {
                allow_return_outside_function: true,
                preserve_parens: false,
                enable_ident_hashes: false,
                ..ParseOptions::default()
            };
            let parse = |kind| {
                let parsed = Parser::new(self.arena, text, kind).with_options(options).parse();
                (!parsed.fatal_error && parsed.diagnostics.is_empty()).then_some(parsed.program)
            };
            let program = parse(SourceType::mjs()).or_else(|| parse(SourceType::cjs()))?;
            Some(Piece { module, statements: self.arena.alloc(program).body.as_slice() })
        })
    }

    /// The pieces that may bind or export `name`.
    fn candidates(&self, module: usize, name: &str) -> impl Iterator<Item = Option<Piece<'a>>> {
        let source = self.corpus.source(module);
        let names = self.names[module].get_or_init(|| {
            let mut names = Names::default();
            if let Some(source) = source {
                names.reserve(source.outline.names.len());
                for range in &source.outline.names {
                    let entry = names.entry(&source.text[range.clone()]);
                    entry.and_modify(|(_, more)| more.push(range.start)).or_insert((range.start, Vec::new()));
                }
            }
            names
        });
        let positions =
            names.get(name.as_bytes()).into_iter().flat_map(|(first, more)| std::iter::once(first).chain(more));
        let mut indices: Vec<_> = positions.filter_map(|at| source?.outline.piece_at(*at)).collect();
        indices.dedup();
        indices.into_iter().map(move |index| self.piece(module, index))
    }

    /// What `name` holds once the module has loaded; nothing if that cannot be told.
    pub(super) fn binding(&self, module: usize, name: &'a str) -> Option<Binding<'a>> {
        if let Some(known) = self.bindings.borrow().get(&(module, name)) {
            return *known;
        }
        let search = || {
            let mut found = Vec::new();
            for piece in self.candidates(module, name) {
                let statements = piece?.statements;
                if self
                    .changed
                    .borrow_mut()
                    .entry(statements.as_ptr().addr())
                    .or_insert_with(|| changed_in(statements))
                    .contains(&name)
                {
                    return None;
                }
                statements.iter().for_each(|statement| bindings_in(statement, name, &mut found));
                // Imports and functions are never assigned to, so the search can stop.
                if let [fixed @ (Binding::Import(..) | Binding::Function(_))] = found[..] {
                    return Some(fixed);
                }
            }
            let mut valued = found.iter().filter(|binding| !matches!(binding, Binding::Empty));
            match (valued.next(), valued.next()) {
                // An empty object or list is there to be filled: a namespace, an enum, a registry.
                (Some(Binding::Expression(Expression::ObjectExpression(object))), _)
                    if object.properties.is_empty() =>
                {
                    None
                }
                (Some(Binding::Expression(Expression::ArrayExpression(list))), _) if list.elements.is_empty() => None,
                (Some(only), None) => Some(*only),
                (None, _) => found.first().copied(),
                _ => None,
            }
        };
        let found = search();
        self.bindings.borrow_mut().insert((module, name), found);
        found
    }

    pub(super) fn module_named(&self, path: &str) -> Option<usize> {
        fn file_name(path: &str) -> &str {
            path.rsplit_once("/root/").map_or(path.trim_start_matches("./"), |(_, name)| name)
        }
        let index = || self.corpus.names.iter().enumerate().map(|(module, name)| (file_name(name), module)).collect();
        self.by_file_name.get_or_init(index).get(file_name(path)).copied()
    }

    /// The module and top-level name behind an export.
    pub(super) fn export(&self, mut module: usize, mut name: &'a str) -> Option<(usize, &'a str)> {
        'forwarded: for _ in 0..16 {
            let pieces: Vec<_> = self.candidates(module, name).collect();
            // Exports come last, so looking from the end parses the least.
            for statement in pieces.into_iter().rev().flatten().flat_map(|piece| piece.statements) {
                let local = |list: &'a [ExportSpecifier<'a>]| {
                    list.iter().find(|item| item.exported.name() == name).map(|item| item.local.name().as_str())
                };
                match statement {
                    Statement::ExportNamedDeclaration(list) if let Some(local) = local(&list.specifiers) => {
                        return Some((module, local));
                    }
                    Statement::ExportFromDeclaration(list) if let Some(local) = local(&list.specifiers) => {
                        (module, name) = (self.module_named(list.source.value.as_str()?)?, local);
                        continue 'forwarded;
                    }
                    _ => {}
                }
            }
            return Some((module, name));
        }
        None
    }

    pub(super) fn intern(&self, text: &str) -> &'a str {
        self.arena.alloc_str(text)
    }
}

fn declaration<'a>(statement: &'a Statement<'a>) -> Option<&'a Declaration<'a>> {
    match statement {
        Statement::ExportDeclaration(export) => Some(&export.declaration),
        _ => statement.as_declaration(),
    }
}

fn bindings_in<'a>(statement: &'a Statement<'a>, name: &str, found: &mut Vec<Binding<'a>>) {
    match (statement, declaration(statement)) {
        (Statement::ImportDeclaration(import), _) => {
            for item in import.specifiers.iter().flatten().filter(|item| item.local().name == name) {
                let export = match item {
                    ImportDeclarationSpecifier::ImportSpecifier(item) => Some(item.imported.name().as_str()),
                    ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
                    ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                };
                found.extend(import.source.value.as_str().map(|source| Binding::Import(source, export)));
            }
        }
        (Statement::ExpressionStatement(statement), _) => assignments_in(&statement.expression, name, found),
        (_, Some(Declaration::FunctionDeclaration(function))) if function.name().is_some_and(|own| own == name) => {
            found.push(Binding::Function(function));
        }
        (_, Some(Declaration::VariableDeclaration(list))) => {
            for declarator in &list.declarations {
                match (&declarator.id, &declarator.init) {
                    (BindingPattern::BindingIdentifier(id), init) if id.name == name => {
                        found.push(init.as_ref().map_or(Binding::Empty, Binding::Expression));
                    }
                    (BindingPattern::BindingIdentifier(_), Some(init)) => lazy_assignments_in(init, name, found),
                    (pattern, Some(init)) if pattern.get_binding_identifiers().iter().any(|id| id.name == name) => {
                        found.push(Binding::Destructured(pattern, init));
                    }
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn lazy_assignments_in<'a>(init: &'a Expression<'a>, name: &str, found: &mut Vec<Binding<'a>>) {
    let Some((body, _)) = lazy_initialiser(init).filter(|(_, locals)| !locals.contains(&name)) else { return };
    for statement in &body.statements {
        if let Statement::ExpressionStatement(statement) = statement {
            assignments_in(&statement.expression, name, found);
        }
    }
}

fn assignments_in<'a>(expression: &'a Expression<'a>, name: &str, found: &mut Vec<Binding<'a>>) {
    match expression {
        Expression::SequenceExpression(list) => {
            list.expressions.iter().for_each(|item| assignments_in(item, name, found))
        }
        Expression::AssignmentExpression(assignment) => {
            if matches!(&assignment.left, AssignmentTarget::AssignmentTargetIdentifier(target) if target.name == name) {
                // Anything but a plain assignment refers to the name itself, and so comes out unknown.
                found.push(Binding::Expression(if assignment.operator.is_assign() {
                    &assignment.right
                } else {
                    expression
                }));
            }
        }
        _ => {}
    }
}
