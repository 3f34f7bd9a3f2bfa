//! Links named CEL definitions into finished expressions.
//!
//! A definition is plain CEL. The key `name` defines a value, which other definitions use as an identifier, and the
//! key `name(a, b)` defines a function. A name has one meaning: nothing may define or bind a name a second time.

mod linker;
mod syntax;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use self::{
    linker::{Definition, Linker},
    syntax::{indent, parse},
};

/// An entry of an admission policy's `variables`.
#[derive(Debug, Clone, PartialEq)]
pub struct Variable {
    pub name: String,
    pub expression: String,
}

/// What the expressions of an admission policy need.
#[derive(Default)]
pub struct Needs {
    /// Each variable comes after the variables that it uses.
    pub variables: Vec<Variable>,
    /// The keys of `settings` that are read.
    pub settings: BTreeSet<String>,
}

/// The definitions that an expression may use.
#[derive(Clone, Default)]
pub struct Definitions(BTreeMap<String, Definition>);

impl Definitions {
    /// These definitions and `more`, each a key and its CEL.
    pub fn with<K: AsRef<str>, V: AsRef<str>>(
        &self,
        more: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self> {
        let mut all = self.clone();
        for (key, cel) in more {
            let (key, cel) = (key.as_ref(), cel.as_ref());
            let (name, parameters) = match key.strip_suffix(')').and_then(|it| it.split_once('(')) {
                Some((name, list)) => {
                    (name, Some(list.split_terminator(", ").map(Into::into).collect()))
                }
                None => (key, None),
            };
            let tree = parse(cel).with_context(|| format!("in `{name}`"))?;
            let known = all.0.insert(name.into(), Definition { parameters, cel: cel.into(), tree });
            ensure!(known.is_none(), "`{name}` is defined twice");
        }
        Ok(all)
    }

    /// `cel` as one expression, for a match condition, which has no variables. The values in `outer` keep their
    /// names, for an enclosing `once` to bind.
    pub fn inline(&self, cel: &str, outer: &[&str]) -> Result<Inlined> {
        let mut linker = Linker::inlining(&self.0, outer);
        let expression = linker.link(cel)?;
        parse(&expression)?;
        Ok(Inlined { expression: indent(&expression), settings: linker.needs.settings })
    }

    /// `cel` for an admission policy, in which each value is a variable.
    pub fn with_variables(&self, cel: &str, needs: &mut Needs) -> Result<String> {
        let mut linker = Linker::with_variables(&self.0, std::mem::take(needs));
        let expression = linker.link(cel)?;
        *needs = linker.needs;
        parse(&expression)?;
        Ok(indent(&expression))
    }
}

/// Fails unless `cel` parses.
pub fn check(cel: &str) -> Result<()> {
    parse(cel).map(drop)
}

/// An expression with no variables.
pub struct Inlined {
    pub expression: String,
    /// The keys of `settings` that the expression reads.
    pub settings: BTreeSet<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn defined(definitions: &[(&str, &str)]) -> Definitions {
        Definitions::default().with(definitions.iter().copied()).unwrap()
    }

    #[test]
    fn values_and_arguments_keep_their_precedence() {
        let all = defined(&[
            ("sum", "1 + 2"),
            ("total", "sum"),
            ("twice(x)", "x * 2"),
            ("pair(a, b)", "[a, b]"),
        ]);
        for (cel, expected) in [
            ("twice(total) - twice(3 - 1)", "(1 + 2) * 2 - (3 - 1) * 2"),
            ("4 - sum == size(object.sum)", "4 - (1 + 2) == size(object.sum)"),
            ("pair((1 + 2) * sum, 'sum), ')", "[(1 + 2) * (1 + 2), 'sum), ']"),
        ] {
            assert_eq!(all.inline(cel, &[]).unwrap().expression, expected);
        }
    }

    #[test]
    fn a_value_is_evaluated_once_only_if_it_is_used() {
        let all = defined(&[("a", "settings.limit"), ("b", "a + a"), ("unused", "settings.other")]);
        let inlined = all.inline("once(a, unused, b, b > b)", &[]).unwrap();
        let expression = inlined.expression.split_whitespace().collect::<String>();
        assert_eq!(expression, "[settings.limit].exists(a,[a+a].exists(b,b>b))");
        assert_eq!(Vec::from_iter(inlined.settings), ["limit"]);
    }

    #[test]
    fn a_variable_comes_after_the_variables_that_it_uses() {
        let (all, mut needs) = (defined(&[("a", "b + b"), ("b", "settings.n")]), Needs::default());
        assert_eq!(all.with_variables("a", &mut needs).unwrap(), "variables.a");
        let written = needs.variables.iter().map(|it| format!("{} = {}", it.name, it.expression));
        assert_eq!(
            Vec::from_iter(written),
            ["b = variables.settings.n", "a = variables.b + variables.b"]
        );
    }

    #[test]
    fn a_mistake_is_named() {
        let all =
            defined(&[("circle", "circle"), ("one(x)", "x"), ("any(list)", "list.exists(r, r)")]);
        for (cel, cause) in [
            ("typo", "`typo` is not defined"),
            ("typo(1)", "`typo` is not defined"),
            ("circle", "uses itself"),
            ("one(1, 2)", "takes 1 argument"),
            ("one", "takes 1 argument"),
            ("once(1, true)", "takes the names of values"),
            ("one(1", "not valid CEL"),
            ("[].all(circle, true)", "`circle` already has a meaning"),
            ("[].all(r, any(r))", "`r` already has a meaning"),
        ] {
            let error = format!("{:#}", all.inline(cel, &[]).err().unwrap());
            assert!(error.contains(cause), "{cel}: {error}");
        }
        let error = all.with([("one", "2")]).err().unwrap();
        assert_eq!(error.to_string(), "`one` is defined twice");
    }
}
