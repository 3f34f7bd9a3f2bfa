//! The tokens of one file, with its brackets and its functions.

use std::{ops::Range, path::Path};

use ownerrefs_model::manifest::Location;

use crate::tokens::{Class, Syntax, Token, tokenize};

/// A function's header has at most this many tokens outside its parameters.
const MAX_HEADER: usize = 60;
/// Functions and brackets are searched no further than this, so that time stays linear.
const MAX_ITEMS: usize = 64;

pub struct File<'a> {
    pub path: &'a Path,
    pub syntax: Syntax,
    pub tokens: Vec<Token<'a>>,
    /// In the order of their names.
    pub functions: Vec<Function>,
    /// For each token, the opening bracket around it.
    parents: Vec<Option<usize>>,
    /// For an opening bracket, the one that closes it. For any other token, the token itself.
    ends: Vec<usize>,
}

/// Each field is the index of a token.
pub struct Function {
    pub name: usize,
    /// The bracket that opens its parameters.
    pub parameters: usize,
    pub end: usize,
}

impl<'a> File<'a> {
    pub fn new(path: &'a Path, source: &'a str, syntax: Syntax) -> Self {
        let mut file = Self::bracketed(path, tokenize(source, syntax), syntax);
        if syntax == Syntax::Rust {
            file = Self::bracketed(path, file.without_rust_tests(), syntax);
        }
        if syntax != Syntax::Data {
            file.functions = (1..file.tokens.len()).filter_map(|at| file.function(at)).collect();
        }
        file
    }

    fn bracketed(path: &'a Path, tokens: Vec<Token<'a>>, syntax: Syntax) -> Self {
        let (mut parents, mut open) = (Vec::new(), Vec::new());
        let mut ends = Vec::from_iter(0..tokens.len());
        for (at, token) in tokens.iter().enumerate() {
            parents.push(open.last().copied());
            match (token.class, token.text) {
                (Class::Mark, "(" | "[" | "{") => open.push(at),
                (Class::Mark, ")" | "]" | "}") => {
                    open.pop().into_iter().for_each(|it| ends[it] = at)
                }
                _ => {}
            }
        }
        Self { path, syntax, tokens, functions: Vec::new(), parents, ends }
    }

    /// Leaves out each item that has the attribute `#[cfg(test)]`, `#[test]` or `#[tokio::test]`.
    fn without_rust_tests(&self) -> Vec<Token<'a>> {
        let (mut kept, mut at) = (Vec::new(), 0);
        while let Some(token) = self.tokens.get(at) {
            let has =
                |word| (at..self.end_of(at + 1)).take(MAX_HEADER).any(|it| self.code(it) == word);
            let is_attribute = self.code(at) == "#" && self.code(at + 1) == "[";
            if is_attribute && has("test") && !has("not") && !has("cfg_attr") {
                let last = self.siblings(at).find(|it| matches!(self.code(*it), "{" | ";"));
                at = self.end_of(last.unwrap_or(at));
            } else {
                kept.push(*token);
            }
            at += 1;
        }
        kept
    }

    /// The function whose name is at `name`, if one is declared there.
    fn function(&self, name: usize) -> Option<Function> {
        let (token, before) = (self.tokens[name], self.tokens[name - 1]);
        let has_keyword = matches!(self.code(name - 1), "def" | "fn" | "fun" | "function");
        // Without a keyword, a declaration has a type or a modifier before its name.
        let has_type = self.syntax == Syntax::Braces
            && matches!(self.code(name + 1), "(" | "<")
            && (before.class == Class::Word || matches!(before.text, ">" | "]" | "?"))
            && !matches!(before.text, "new" | "return" | "else" | "await" | "throw")
            && !matches!(token.text, "if" | "for" | "while" | "switch" | "catch" | "try");
        if token.class != Class::Word || !(has_keyword || has_type) {
            return None;
        }
        let header = |from| self.siblings(from).take(MAX_HEADER);
        let parameters = header(name).find(|it| matches!(self.code(*it), "(" | "{" | ";"));
        let parameters = parameters.filter(|it| self.code(*it) == "(")?;
        let body = header(parameters).find(|it| matches!(self.code(*it), "{" | ";" | "="));
        let end = match body.filter(|_| self.syntax != Syntax::Python) {
            Some(body) if self.code(body) == "{" => self.end_of(body),
            Some(body) if self.code(body) == ";" => return None,
            _ if has_keyword || body.is_some() => self.end_by_indentation(name),
            _ => return None,
        };
        Some(Function { name, parameters, end })
    }

    fn end_by_indentation(&self, start: usize) -> usize {
        let line = self.tokens[start].line;
        let on_line = self.tokens[..=start].iter().rev().take(MAX_HEADER);
        let indentation = on_line.take_while(|it| it.line == line).last().map_or(0, |it| it.column);
        let is_inside =
            |at: &usize| self.tokens[*at].is_data || self.tokens[*at].column > indentation;
        self.end_of(self.siblings(start + 1).take_while(is_inside).last().unwrap_or(start))
    }

    /// The word or the punctuation at `at`. Empty for a string, or outside the file.
    pub fn code(&self, at: usize) -> &'a str {
        self.tokens.get(at).filter(|it| it.class != Class::Text).map_or("", |it| it.text)
    }

    /// The code of the token before `at`.
    pub fn before(&self, at: usize) -> &'a str {
        self.code(at.wrapping_sub(1))
    }

    pub fn end_of(&self, at: usize) -> usize {
        self.ends.get(at).copied().unwrap_or(at)
    }

    pub fn parent(&self, at: usize) -> Option<usize> {
        self.parents.get(at).copied().flatten()
    }

    /// The tokens from `from` to the end of its brackets, without those in further brackets.
    pub fn siblings(&self, from: usize) -> impl Iterator<Item = usize> {
        let all = std::iter::successors(Some(from), |at| Some(self.end_of(*at) + 1));
        all.take_while(|at| *at < self.tokens.len() && !matches!(self.code(*at), ")" | "]" | "}"))
    }

    /// The expression or the type that starts at `from`.
    pub fn expression(&self, from: usize) -> Range<usize> {
        let (mut end, mut generics) = (from, 0_usize);
        for at in self.siblings(from).take(MAX_ITEMS) {
            let is_on_new_line = at > from && self.tokens[at].line > self.tokens[end - 1].line;
            match self.code(at) {
                "<" if self.before(at).starts_with(char::is_uppercase) => generics += 1,
                ">" => generics = generics.saturating_sub(1),
                "," if generics == 0 => break,
                ";" => break,
                "." => {}
                _ if is_on_new_line && self.before(at) != "=" => break,
                _ => {}
            }
            end = self.end_of(at) + 1;
        }
        from..end
    }

    /// The arguments or the parameters in the bracket `open`.
    pub fn items(&self, open: usize) -> Vec<Range<usize>> {
        let next = |item: &Range<usize>| {
            let mut rest = self.siblings(item.end).take(MAX_ITEMS);
            rest.find(|at| self.code(*at) == ",").map(|comma| self.expression(comma + 1))
        };
        let items = std::iter::successors(Some(self.expression(open + 1)), next);
        items.take(MAX_ITEMS).filter(|item| !item.is_empty()).collect()
    }

    /// The argument `name=value` of the call that `open` starts, or else the one at `position`.
    pub fn argument(&self, open: usize, name: &str, position: usize) -> Option<Range<usize>> {
        let items = self.items(open);
        let is_named = |item: &&Range<usize>| {
            matches!(self.code(item.start + 1), "=" | ":")
                && !matches!(self.code(item.start + 2), "=" | ":" | ">")
        };
        let named = items.iter().filter(is_named).find(|item| self.code(item.start) == name);
        let positional = items.get(position).filter(|item| !is_named(item));
        named.map(|item| item.start + 2..item.end).or(positional.cloned())
    }

    /// The innermost function around `at`.
    pub fn function_around(&self, at: usize) -> Option<&Function> {
        let earlier = &self.functions[..self.functions.partition_point(|it| it.name <= at)];
        earlier.iter().rev().take(MAX_ITEMS).find(|function| at <= function.end)
    }

    pub fn place(&self, at: usize) -> Location {
        Location::new(self.path, self.tokens[at].line)
    }
}
