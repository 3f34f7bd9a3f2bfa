//! Takes an owner's kind from what stands near: a literal, a constant, a type or a handler's resource.
//! If the owner is a parameter, the calls of its function are looked at in the same way.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Range,
};

use owner_references_policy::kinds::conventional_plural;
use ownerrefs_model::{manifest::Location, operator_source::SourceKind};

use crate::{
    file::{File, Function},
    forms::Owner,
    tokens::Class,
};

/// Past these limits the owner is unknown, so that the time is bounded whatever the source.
const MAX_DEPTH: usize = 5;
const MAX_CALLS: usize = 300;
/// How many tokens are searched for a declaration, and how many of an expression are read.
const MAX_DISTANCE: usize = 3000;
const MAX_EXPRESSION: usize = 30;
/// These words lead from an object to itself or to its own kind, and never to another object.
const SAME_OBJECT: &str = "as_ref await body clone expect from get getkind getmetadata getuid into \
    kind meta metadata mut ok_or self some string this to_owned to_string uid unwrap unwrap_or_default";

/// The kinds that an owner may have, each with the call that passes it in. `None` is an unknown kind.
type Found = Vec<(Option<SourceKind>, Option<Location>)>;

/// What is looked up across the files of one language.
pub struct Index<'a> {
    resources: &'a HashSet<String>,
    /// The strings that each constant is set to.
    constants: HashMap<&'a str, Vec<(&'a File<'a>, &'a str)>>,
    /// Where each name is called.
    calls: HashMap<&'a str, Vec<(&'a File<'a>, usize)>>,
}

impl<'a> Index<'a> {
    pub fn new(files: &'a [File<'a>], resources: &'a HashSet<String>) -> Self {
        let mut index = Self { resources, constants: HashMap::new(), calls: HashMap::new() };
        for file in files {
            for (at, token) in file.tokens.iter().enumerate() {
                let declares = || file.function_around(at).is_some_and(|it| it.name == at);
                if token.class == Class::Word && file.code(at + 1) == "(" && !declares() {
                    index.calls.entry(token.text).or_default().push((file, at));
                } else if token.class == Class::Text && file.before(at) == "=" {
                    // A type may stand between the name and the value.
                    let mut earlier = (at.saturating_sub(7)..at).rev().map(|it| file.tokens[it]);
                    let name = earlier.find(|it| it.line + 1 >= token.line && is_constant(it.text));
                    if let Some(name) = name {
                        index.constants.entry(name.text).or_default().push((file, token.text));
                    }
                }
            }
        }
        index
    }

    pub fn owners(&self, file: &'a File<'a>, owner: &Owner) -> Found {
        let mut search = Search { index: self, depth: 0, calls: 0 };
        match owner {
            Owner::Expression { value, api_version } => {
                let mut found = search.expression(file, value.clone());
                let tokens = file.tokens[api_version.clone()].iter();
                let words = tokens.flat_map(|it| it.text.split(['.', '/']));
                let hints: BTreeSet<_> = words.map(str::to_ascii_lowercase).collect();
                let kinds = found.iter_mut().filter_map(|(kind, _)| kind.as_mut());
                kinds.for_each(|kind| kind.hints.extend(hints.clone()));
                found
            }
            Owner::Handled(at) => search.handled(file, *at),
            Owner::Unknown => unknown(),
        }
    }

    fn is_resource(&self, name: &str) -> bool {
        let lower = name.to_ascii_lowercase();
        self.resources.contains(&lower) || self.resources.contains(&conventional_plural(&lower))
    }

    /// The string that the token at `at` is, or that it names as a constant.
    fn text(&self, file: &'a File<'a>, at: usize) -> Option<&'a str> {
        if file.tokens[at].class == Class::Text {
            return Some(file.tokens[at].text);
        }
        let all = self.constants.get(file.code(at))?;
        let is_qualified = file.before(at) == ".";
        let own = all.iter().find(|(home, _)| match is_qualified {
            true => is_named(home, file.before(at - 1)),
            false => home.path == file.path,
        });
        let only = all.first().filter(|(_, first)| all.iter().all(|(_, text)| text == first));
        own.or(only).map(|(_, text)| *text)
    }

    /// The kind of a type: its own name, or the constant `KIND` in its file.
    fn kind_of_type(&self, name: &'a str) -> Option<&'a str> {
        let stated = || self.constants.get("KIND")?.iter().find(|(home, _)| is_named(home, name));
        let name = name.starts_with(char::is_uppercase).then(|| unversioned(name))?;
        Some(name).filter(|it| self.is_resource(it)).or_else(|| stated().map(|(_, kind)| *kind))
    }
}

/// The search for one reference's owner.
struct Search<'i, 'a> {
    index: &'i Index<'a>,
    depth: usize,
    calls: usize,
}

impl<'a> Search<'_, 'a> {
    fn expression(&mut self, file: &'a File<'a>, range: Range<usize>) -> Found {
        let mut all = range.take(MAX_EXPRESSION);
        let tokens = all.clone().filter(|at| file.tokens[*at].class != Class::Mark);
        if let Some(first) = all.next().map(|at| file.tokens[at]).filter(|it| it.is_data) {
            return known(Some(first.text).filter(|it| it.starts_with(char::is_uppercase)));
        }
        let is_kind = |text: &&str| {
            text.starts_with(char::is_uppercase) && text.chars().all(char::is_alphanumeric)
        };
        let stated = tokens.clone().find_map(|at| self.index.text(file, at).filter(is_kind));
        let typed = || tokens.clone().find_map(|at| self.index.kind_of_type(file.code(at)));
        if let Some(kind) = stated.or_else(typed) {
            return known(Some(kind));
        }
        let is_same_object = |at: &usize| {
            SAME_OBJECT.split(' ').any(|word| word.eq_ignore_ascii_case(file.tokens[*at].text))
        };
        let others = tokens.clone().filter(|at| !is_same_object(at) && !file.code(*at).is_empty());
        match (&Vec::from_iter(others)[..], tokens.clone().next()) {
            (&[variable], _) => self.variable(file, variable),
            ([], Some(at)) if matches!(file.code(at), "self" | "Self" | "this") => {
                known(self.type_around(file, at))
            }
            ([], Some(at)) => self.variable(file, at),
            _ => unknown(),
        }
    }

    /// The kind of the `impl` block or the class that `at` is in.
    fn type_around(&self, file: &'a File<'a>, at: usize) -> Option<&'a str> {
        let mut blocks = std::iter::successors(file.parent(at), |open| file.parent(*open));
        blocks.find_map(|open| {
            let header = (open.saturating_sub(MAX_EXPRESSION)..open).rev();
            let mut header = header.take_while(|it| !matches!(file.code(*it), "}" | ";" | "{"));
            let start = header.find(|it| matches!(file.code(*it), "impl" | "class" | "for"))?;
            let is_type = |it: &usize| file.code(*it).starts_with(char::is_uppercase);
            self.index.kind_of_type(file.code((start..open).find(is_type)?))
        })
    }

    fn variable(&mut self, file: &'a File<'a>, used: usize) -> Found {
        let (name, function) = (file.code(used), file.function_around(used));
        let is_visible = |at: usize| {
            file.function_around(at).is_none_or(|it| (it.name..=it.end).contains(&used))
        };
        let earlier = (used.saturating_sub(MAX_DISTANCE)..used).rev();
        for at in earlier.filter(|at| file.code(*at) == name && is_visible(*at)) {
            let declared = match (file.code(at + 1), file.code(at + 2)) {
                (":", next) if next != ":" => file.expression(at + 2),
                ("," | ")" | ";" | "=", _) => at.saturating_sub(1)..at,
                _ => continue,
            };
            let mut words = declared.take(MAX_EXPRESSION);
            if let Some(kind) = words.find_map(|it| self.index.kind_of_type(file.code(it))) {
                return known(Some(kind));
            }
            if let Some(function) = function.filter(|it| file.parent(at) == Some(it.parameters)) {
                return self.parameter(file, function, at);
            }
            if file.code(at + 1) == "=" && file.code(at + 2) != "=" && file.before(at) != "." {
                return self.deeper(|this| this.expression(file, file.expression(at + 2)));
            }
        }
        unknown()
    }

    fn parameter(&mut self, file: &'a File<'a>, function: &Function, at: usize) -> Found {
        let name = file.code(at);
        if let Some(resource) = self.handled_kind(file, function) {
            return vec![(resource.filter(|_| name == "body"), None)];
        }
        let mut parameters = file.items(function.parameters);
        parameters.retain(|it| !it.clone().any(|at| matches!(file.code(at), "self" | "cls")));
        let position = parameters.iter().position(|it| it.contains(&at)).unwrap_or(usize::MAX);
        self.at_each_call(file, function, |this, file, call| {
            let argument = file.argument(call + 1, name, position);
            argument.map_or_else(Found::new, |argument| this.expression(file, argument))
        })
    }

    /// The resources of the kopf handlers that lead to `at`.
    fn handled(&mut self, file: &'a File<'a>, at: usize) -> Found {
        let Some(function) = file.function_around(at) else { return unknown() };
        match self.handled_kind(file, function) {
            Some(resource) => vec![(resource, None)],
            None => self.at_each_call(file, function, Self::handled),
        }
    }

    /// Reads a decorator such as `@kopf.on.create("example.com", "v1", "widgets")`. Returns `None` for a
    /// function without one.
    fn handled_kind(&self, file: &'a File<'a>, function: &Function) -> Option<Option<SourceKind>> {
        let above = (function.name.saturating_sub(MAX_DISTANCE)..function.name - 1).rev();
        let mut above = above.take_while(|at| file.code(*at) != "def");
        let decorator = above.find(|at| file.code(*at) == "@" && file.code(at + 1) == "kopf")?;
        let open = file.siblings(decorator).find(|at| file.code(*at) == "(")?;
        let selectors = file.items(open).into_iter().filter(|item| {
            file.code(item.start + 1) != "="
                || matches!(file.code(item.start), "group" | "kind" | "plural" | "singular")
        });
        let texts = Vec::from_iter(selectors.filter_map(|it| self.index.text(file, it.end - 1)));
        let mut names = texts.iter().rev().filter_map(|text| text.split('.').next());
        let hints = texts.iter().flat_map(|text| text.split(['.', '/'])).map(String::from);
        let name = names.find(|name| self.index.is_resource(name));
        Some(name.map(|name| SourceKind { name: name.into(), group: None, hints: hints.collect() }))
    }

    /// Calls are matched by name. A file that declares a namesake is taken to call its own.
    fn at_each_call(
        &mut self,
        home: &'a File<'a>,
        function: &Function,
        look: impl Fn(&mut Self, &'a File<'a>, usize) -> Found,
    ) -> Found {
        let (name, index, mut found) = (home.code(function.name), self.index, Found::new());
        let mut modifiers = function.name.saturating_sub(4)..function.name;
        let is_private = modifiers.any(|at| home.code(at) == "private");
        for &(file, call) in index.calls.get(name).into_iter().flatten() {
            self.calls += 1;
            if self.calls > MAX_CALLS {
                found.extend(unknown());
                break;
            }
            let has_namesake = || file.functions.iter().any(|it| file.code(it.name) == name);
            if file.path == home.path || !(is_private || has_namesake()) {
                let owners = self.deeper(|this| look(this, file, call)).into_iter();
                found.extend(owners.map(|(kind, place)| (kind, place.or(Some(file.place(call))))));
            }
        }
        if found.is_empty() { unknown() } else { found }
    }

    fn deeper(&mut self, look: impl FnOnce(&mut Self) -> Found) -> Found {
        if self.depth == MAX_DEPTH {
            return unknown();
        }
        self.depth += 1;
        let found = look(self);
        self.depth -= 1;
        found
    }
}

fn known(name: Option<&str>) -> Found {
    let kind = |name: &str| SourceKind { name: name.into(), group: None, hints: BTreeSet::new() };
    vec![(name.map(kind), None)]
}

fn unknown() -> Found {
    known(None)
}

/// Such as `KIND`, or `KubeKind` in C#.
fn is_constant(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
        && (!name.contains(char::is_lowercase) || name.ends_with("Kind"))
}

fn is_named(file: &File, name: &str) -> bool {
    file.path.file_stem().is_some_and(|stem| stem == name)
}

/// Generated clients put the version before the kind, as in `V1Pod` and `V1alpha1Widget`.
pub fn unversioned(name: &str) -> &str {
    let version = name.strip_prefix('V').filter(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    let kind = version.map(|it| it.trim_start_matches(|c: char| !c.is_uppercase()));
    let stage = |it: &'_ str| {
        ["Alpha", "Beta"].iter().find(|stage| it.starts_with(**stage)).map_or(0, |it| it.len())
    };
    kind.map_or(name, |it| it[stage(it)..].trim_start_matches(|c: char| c.is_ascii_digit()))
}
