//! Composes CEL from named parts.
//!
//! `$name` stands for a part, and `$name(a, b)` for one that takes arguments. `${name}` is left for
//! the chart to fill. A part called `name<n>` is a series: in it, `<n>` is its number and `<n-1>` the
//! one before. `$name<all>` lists the series, `$name<sum>` adds it up, `<all>` lists its numbers, and
//! `<count>` and `<last>` are how many there are and the last of them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

/// The length of each series, and so how many owners a ValidatingAdmissionPolicy judges by name.
const SERIES: usize = 16;
const MAX_DEPTH: usize = 40;
const LINE_WIDTH: usize = 110;

#[derive(Clone)]
struct Part {
    /// `None` for a part that is written without brackets, which alone can become a variable.
    parameters: Option<Vec<String>>,
    body: String,
}

/// An entry of a policy's `variables`.
pub struct Variable {
    pub name: String,
    pub expression: String,
}

/// The parts that an expression may use.
#[derive(Clone, Default)]
pub struct Parts(BTreeMap<String, Part>);

/// `text` once for each number of a series if it holds `<n>`, and otherwise once.
pub fn for_each_number(text: &str) -> Vec<String> {
    let count = if text.contains("<n>") || text.contains("<n-1>") { SERIES } else { 1 };
    let numbered = (0..count).map(|n| {
        let numbers = [
            ("<n>", n),
            ("<n-1>", n.saturating_sub(1)),
            ("<count>", SERIES),
            ("<last>", SERIES - 1),
        ];
        numbers
            .iter()
            .fold(text.to_owned(), |text, (mark, number)| text.replace(mark, &number.to_string()))
    });
    numbered.collect()
}

impl Parts {
    /// These parts and `more`, which replace those of the same name.
    pub fn with(mut self, more: &BTreeMap<String, String>) -> Self {
        // A series comes first, so that a part such as `name0` can replace its first member.
        let (series, single): (Vec<_>, Vec<_>) =
            more.iter().partition(|(key, _)| key.ends_with("<n>"));
        for (key, body) in series.into_iter().chain(single) {
            for (key, body) in for_each_number(key).into_iter().zip(for_each_number(body)) {
                let (name, parameters) =
                    match key.strip_suffix(')').and_then(|key| key.split_once('(')) {
                        Some((name, list)) => {
                            (name, Some(list.split_terminator(", ").map(Into::into).collect()))
                        }
                        None => (key.as_str(), None),
                    };
                self.0.insert(name.into(), Part { parameters, body });
            }
        }
        self
    }

    /// `expression` with every part written out, for a matchCondition, which has no variables.
    pub fn inline(&self, expression: &str) -> Result<String> {
        Expansion { parts: self, variables: None }.expand(expression, &[], 0).map(|cel| wrap(&cel))
    }

    /// Whether `expression` uses the part or the placeholder `name`, at any depth.
    pub fn uses(&self, expression: &str, name: &str) -> Result<bool> {
        let placeholder = format!("${{{name}}}");
        let marked = self.clone().with(&[(name.into(), placeholder.clone())].into());
        Ok(marked.inline(expression)?.contains(&placeholder))
    }

    /// The body of the part `name`, written out.
    pub fn inline_part(&self, name: &str) -> Result<String> {
        self.inline(&self.0.get(name).with_context(|| format!("there is no part `{name}`"))?.body)
    }

    /// `expression`, with the variables that it needs added to `variables`, each after its own.
    pub fn with_variables(
        &self,
        expression: &str,
        variables: &mut Vec<Variable>,
    ) -> Result<String> {
        let mut expansion = Expansion { parts: self, variables: Some(variables) };
        expansion.expand(expression, &[], 0).map(|cel| wrap(&cel))
    }
}

struct Expansion<'a> {
    parts: &'a Parts,
    variables: Option<&'a mut Vec<Variable>>,
}

impl Expansion<'_> {
    fn expand(&mut self, text: &str, bound: &[(&str, String)], depth: usize) -> Result<String> {
        ensure!(depth < MAX_DEPTH, "the parts refer to each other in a cycle");
        let numbers: Vec<_> = (0..SERIES).map(|n| n.to_string()).collect();
        let (mut cel, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            cel += before;
            let length = after.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(after.len());
            let name;
            (name, rest) = after.split_at(length);
            let series = [("<all>", ", "), ("<sum>", " + ")]
                .into_iter()
                .find_map(|(mark, separator)| Some((rest.strip_prefix(mark)?, separator)));
            if name.is_empty() {
                cel.push('$');
            } else if let Some((_, argument)) =
                bound.iter().find(|(parameter, _)| *parameter == name)
            {
                cel += argument;
            } else if let Some((after_mark, separator)) = series {
                let members: Vec<_> = numbers.iter().map(|n| format!("${name}{n}")).collect();
                cel += &self.expand(&members.join(separator), &[], depth + 1)?;
                rest = after_mark;
            } else {
                cel += &self
                    .part(name, &mut rest, bound, depth)
                    .with_context(|| format!("in ${name}"))?;
            }
        }
        Ok((cel + rest).replace("<all>", &numbers.join(", ")).replace(" .", "."))
    }

    /// Writes one use of a part, and takes its arguments off `rest`.
    fn part(
        &mut self,
        name: &str,
        rest: &mut &str,
        bound: &[(&str, String)],
        depth: usize,
    ) -> Result<String> {
        let Part { parameters, body } = self.parts.0.get(name).context("there is no such part")?;
        let Some(parameters) = parameters else {
            let is_defined = |known: &&mut Vec<Variable>| known.iter().any(|it| it.name == name);
            if !self.variables.as_ref().is_some_and(is_defined) {
                let expression = self.expand(body, &[], depth + 1)?;
                let Some(variables) = &mut self.variables else {
                    return Ok(as_operand(expression));
                };
                variables.push(Variable { name: name.into(), expression: wrap(&expression) });
            }
            return Ok(format!("variables.{name}"));
        };
        let arguments = take_arguments(rest)?;
        ensure!(arguments.len() == parameters.len(), "it takes {} arguments", parameters.len());
        let mut inner = Vec::new();
        for (parameter, argument) in parameters.iter().zip(arguments) {
            inner.push((parameter.as_str(), as_operand(self.expand(argument, bound, depth + 1)?)));
        }
        self.expand(body, &inner, depth + 1).map(as_operand)
    }
}

/// Each character outside string literals, with its place and how many brackets enclose it.
fn structure(cel: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let (mut quote, mut depth) = (None, 0_usize);
    cel.char_indices().filter_map(move |(at, c)| {
        match (quote, c) {
            (Some(open), _) => {
                quote = quote.filter(|_| c != open);
                return None;
            }
            (None, '\'' | '"') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((at, c, depth))
    })
}

fn take_arguments<'t>(rest: &mut &'t str) -> Result<Vec<&'t str>> {
    let (text, mut arguments, mut start) = (*rest, Vec::new(), 1);
    ensure!(text.starts_with('('), "it needs its arguments in brackets");
    for (at, c, depth) in structure(text) {
        if matches!((c, depth), (',', 1) | (')', 0)) {
            arguments.extend(Some(text[start..at].trim()).filter(|argument| !argument.is_empty()));
            start = at + 1;
        }
        if depth == 0 {
            *rest = &text[start..];
            return Ok(arguments);
        }
    }
    bail!("its brackets are not closed")
}

/// Puts brackets around `cel` unless it can stand anywhere without them.
fn as_operand(cel: String) -> String {
    let has_operator = structure(&cel).any(|(_, c, depth)| depth == 0 && " \n!".contains(c));
    if has_operator { format!("({cel})") } else { cel }
}

/// Breaks long lines after an operator or a comma.
fn wrap(cel: &str) -> String {
    let (mut wrapped, mut line_start, mut last_gap) = (cel.to_owned(), 0, None);
    for (at, c, _) in structure(cel) {
        if c == '\n' {
            (line_start, last_gap) = (at, None);
        } else if let Some(gap) = last_gap.take_if(|_| at - line_start > LINE_WIDTH) {
            wrapped.replace_range(gap..=gap, "\n");
            line_start = gap;
        }
        if c == ' ' && cel[..at].ends_with(['&', '|', '?', ':', ',', '+']) {
            last_gap = Some(at);
        }
    }
    wrapped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(parts: &[(&str, &str)]) -> Parts {
        Parts::default().with(&parts.iter().map(|&(key, body)| (key.into(), body.into())).collect())
    }

    #[test]
    fn parts_and_arguments_keep_their_precedence() {
        let parts =
            parts(&[("sum", "1 + 2"), ("twice(x)", "$x * 2"), ("end(t)", "$t.matches('a$')")]);
        assert_eq!(
            parts.inline("$twice($sum) - $twice(3 - 1)").unwrap(),
            "((1 + 2) * 2) - ((3 - 1) * 2)"
        );
        assert_eq!(
            parts.inline("$end('),') || ${later}").unwrap(),
            "'),'.matches('a$') || ${later}"
        );
    }

    #[test]
    fn a_variable_comes_after_those_that_it_uses() {
        let (parts, mut variables) = (parts(&[("a", "$b + $b"), ("b", "1")]), Vec::new());
        assert_eq!(parts.with_variables("$a", &mut variables).unwrap(), "variables.a");
        let written: Vec<_> =
            variables.iter().map(|it| format!("{} = {}", it.name, it.expression)).collect();
        assert_eq!(written, ["b = 1", "a = variables.b + variables.b"]);
    }

    #[test]
    fn a_mistake_is_named() {
        let parts = parts(&[("loop", "$loop"), ("one(x)", "$x")]);
        for (expression, cause) in [
            ("$typo", "in $typo"),
            ("$loop", "cycle"),
            ("$one(1, 2)", "takes 1"),
            ("$one(1", "not closed"),
        ] {
            assert!(format!("{:#}", parts.inline(expression).unwrap_err()).contains(cause));
        }
    }
}
