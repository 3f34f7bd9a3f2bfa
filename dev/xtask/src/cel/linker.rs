//! Replaces each use of a definition in an expression's text, and keeps the rest of the text as it was written.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use cel_core::{Expr, Span, SpannedExpr};

use super::{
    Needs, Variable,
    syntax::{Precedence, indent, operands, parse, variables_bound_by},
};

/// The names that the API server gives an expression.
const GIVEN: [&str; 6] = ["authorizer", "object", "oldObject", "optional", "request", "strings"];
/// The functions of CEL itself that are not methods.
const FUNCTIONS: [&str; 5] = ["bytes", "dyn", "has", "size", "string"];
/// `once(a, b, test)` evaluates the values `a` and `b` once, in order, for all their uses in the boolean `test`.
const ONCE: &str = "once";
/// The data that the chart gives an expression.
const SETTINGS: &str = "settings";

#[derive(Clone)]
pub struct Definition {
    /// `None` for a value.
    pub parameters: Option<Vec<String>>,
    pub cel: String,
    pub tree: SpannedExpr,
}

type Linked = (String, Precedence);

/// A text that is being linked, and the arguments of the function that the text defines.
struct Source<'a> {
    cel: &'a str,
    arguments: BTreeMap<&'a str, Linked>,
    replacements: Vec<(Span, String)>,
}

pub struct Linker<'a> {
    definitions: &'a BTreeMap<String, Definition>,
    has_variables: bool,
    /// The values that stay identifiers, because an enclosing expression binds them.
    bound: BTreeSet<String>,
    used: BTreeSet<String>,
    /// The variables of the enclosing macros.
    locals: Vec<String>,
    /// The definitions that are being written out.
    open: Vec<String>,
    pub needs: Needs,
}

impl<'a> Linker<'a> {
    pub fn inlining(definitions: &'a BTreeMap<String, Definition>, bound: &[&str]) -> Self {
        let (used, locals, open, needs) = Default::default();
        let bound = bound.iter().map(|&name| name.into()).collect();
        Self { definitions, has_variables: false, bound, used, locals, open, needs }
    }

    pub fn with_variables(definitions: &'a BTreeMap<String, Definition>, needs: Needs) -> Self {
        Self { has_variables: true, needs, ..Self::inlining(definitions, &[]) }
    }

    pub fn link(&mut self, cel: &str) -> Result<String> {
        Ok(self.link_tree(cel, &parse(cel)?, BTreeMap::new())?.0)
    }

    fn link_tree<'s>(
        &mut self,
        cel: &'s str,
        tree: &SpannedExpr,
        arguments: BTreeMap<&'s str, Linked>,
    ) -> Result<Linked> {
        let mut source = Source { cel, arguments, replacements: Vec::new() };
        let precedence = self.visit(&mut source, tree, Precedence::Conditional)?;
        Ok((source.take(0..cel.len()), precedence))
    }

    /// Notes the replacements within `tree`, and returns the precedence of what takes its place.
    fn visit(
        &mut self,
        source: &mut Source,
        tree: &SpannedExpr,
        place: Precedence,
    ) -> Result<Precedence> {
        let replacement = match &tree.node {
            Expr::Ident(name) => self.value(source, name)?,
            Expr::Call { expr, args } => self.call(source, tree, expr, args)?,
            node => {
                if let Expr::Member { expr, field, .. } = node
                    && matches!(&expr.node, Expr::Ident(name) if name == SETTINGS)
                {
                    self.needs.settings.insert(field.clone());
                }
                for (operand, place) in operands(node) {
                    self.visit(source, operand, place)?;
                }
                None
            }
        };
        let Some((text, precedence)) = replacement else { return Ok(Precedence::of(&tree.node)) };
        let text = if precedence.needs_brackets_in(place) { format!("({text})") } else { text };
        source.replacements.push((tree.span.clone(), text));
        Ok(precedence)
    }

    /// What replaces the identifier `name`, if anything does.
    fn value(&mut self, source: &Source, name: &str) -> Result<Option<Linked>> {
        let variable = || Some((format!("variables.{name}"), Precedence::Member));
        if let Some(argument) = source.arguments.get(name) {
            return Ok(Some(argument.clone()));
        } else if name == SETTINGS {
            return Ok(variable().filter(|_| self.has_variables));
        } else if GIVEN.contains(&name) || self.locals.iter().any(|local| local == name) {
            return Ok(None);
        } else if self.bound.contains(name) {
            self.used.insert(name.into());
            return Ok(None);
        } else if !self.has_variables {
            return self.write_out(name, None).map(Some);
        }
        if !self.needs.variables.iter().any(|known| known.name == name) {
            // A variable is an expression of its own, outside every macro.
            let locals = std::mem::take(&mut self.locals);
            let (expression, _) = self.write_out(name, None)?;
            self.locals = locals;
            parse(&expression)?;
            self.needs
                .variables
                .push(Variable { name: name.into(), expression: indent(&expression) });
        }
        Ok(variable())
    }

    /// What replaces a call, if it is the call of a definition.
    fn call(
        &mut self,
        source: &mut Source,
        call: &SpannedExpr,
        callee: &SpannedExpr,
        arguments: &[SpannedExpr],
    ) -> Result<Option<Linked>> {
        let bound = match &callee.node {
            Expr::Ident(name) if FUNCTIONS.contains(&name.as_str()) => 0,
            Expr::Ident(name) if name == ONCE => {
                let span = source.spans_of(call, callee, arguments).pop().unwrap_or_default();
                return self.once(source, arguments, span).map(Some);
            }
            Expr::Ident(name) => {
                let mut linked = Vec::new();
                for (argument, span) in
                    arguments.iter().zip(source.spans_of(call, callee, arguments))
                {
                    let precedence = self.visit(source, argument, Precedence::Conditional)?;
                    linked.push((source.take(span).trim().into(), precedence));
                }
                return self.write_out(name, Some(linked)).map(Some);
            }
            Expr::Member { expr, field, .. } => {
                self.visit(source, expr, Precedence::Member)?;
                variables_bound_by(field, arguments.len())
            }
            _ => bail!("only a function or a method can be called"),
        };
        let outer_locals = self.locals.len();
        for (place, argument) in arguments.iter().enumerate() {
            match &argument.node {
                Expr::Ident(name) if place < bound => self.bind(source, name)?,
                _ => _ = self.visit(source, argument, Precedence::Conditional)?,
            }
        }
        self.locals.truncate(outer_locals);
        Ok(None)
    }

    /// Kubernetes' CEL has no `let`, so `exists` binds each value that the test, whose text is `span`, uses.
    fn once(
        &mut self,
        source: &mut Source,
        arguments: &[SpannedExpr],
        span: Span,
    ) -> Result<Linked> {
        let (name, rest) = match arguments {
            [test] => {
                let precedence = self.visit(source, test, Precedence::Conditional)?;
                return Ok((source.take(span).trim().into(), precedence));
            }
            [SpannedExpr { node: Expr::Ident(name), .. }, rest @ ..] => (name, rest),
            _ => bail!("`{ONCE}` takes the names of values, and then a test"),
        };
        ensure!(self.bound.insert(name.clone()), "`{name}` is evaluated once already");
        let test = self.once(source, rest, span)?;
        self.bound.remove(name);
        if !self.used.remove(name) {
            return Ok(test);
        }
        let (value, _) = self.write_out(name, None)?;
        Ok((format!("[{value}]\n.exists({name},\n{})", test.0), Precedence::Member))
    }

    fn bind(&mut self, source: &Source, name: &String) -> Result<()> {
        let is_taken = self.definitions.contains_key(name)
            || self.locals.contains(name)
            || source.arguments.contains_key(name.as_str());
        ensure!(
            !is_taken,
            "`{name}` already has a meaning, so give the macro's variable another name"
        );
        self.locals.push(name.clone());
        Ok(())
    }

    fn write_out(&mut self, name: &str, arguments: Option<Vec<Linked>>) -> Result<Linked> {
        let Definition { parameters, cel, tree } =
            self.definitions.get(name).with_context(|| format!("`{name}` is not defined"))?;
        match parameters.as_ref().map(Vec::len) {
            count if count == arguments.as_ref().map(Vec::len) => {}
            Some(count) => bail!("`{name}` takes {count} arguments"),
            None => bail!("`{name}` is no function"),
        }
        ensure!(!self.open.iter().any(|open| open == name), "`{name}` uses itself");
        self.open.push(name.into());
        let parameters = parameters.iter().flatten().map(String::as_str);
        let linked =
            self.link_tree(cel, tree, parameters.zip(arguments.into_iter().flatten()).collect());
        self.open.pop();
        linked.with_context(|| format!("in `{name}`"))
    }
}

impl Source<'_> {
    /// The text of `span`, with the replacements inside it, which are then forgotten.
    fn take(&mut self, span: Span) -> String {
        let (mut text, mut copied) = (String::new(), span.start);
        for (replaced, new) in self.replacements.extract_if(.., |(it, _)| span.contains(&it.start))
        {
            text += &self.cel[copied..replaced.start];
            text += &new;
            copied = replaced.end;
        }
        text + &self.cel[copied..span.end]
    }

    /// The text of each argument of a call. A node's own span leaves out the brackets at its ends.
    fn spans_of(
        &self,
        call: &SpannedExpr,
        callee: &SpannedExpr,
        arguments: &[SpannedExpr],
    ) -> Vec<Span> {
        let mut start = callee.span.end + 1;
        let spans = arguments.iter().map(|argument| {
            let comma = self.cel[argument.span.end..call.span.end].find(',');
            let end = comma.map_or(call.span.end - 1, |offset| argument.span.end + offset);
            std::mem::replace(&mut start, end + 1)..end
        });
        spans.collect()
    }
}
