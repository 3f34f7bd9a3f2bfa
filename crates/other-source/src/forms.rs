//! Finds the forms that set `blockOwnerDeletion`.

use std::ops::Range;

use crate::{
    file::File,
    tokens::{Class, Syntax},
};

/// How many tokens may lie between two fields of one reference.
const NEAR: usize = 120;
/// These words may stand before a value without changing it.
const WRAPPERS: [&str; 8] = ["(", ".", "Boolean", "Option", "Some", "java", "lang", "valueOf"];
/// These words show that the field is being declared, and not set.
const TYPES: [&str; 9] =
    ["Optional", "StrictBool", "bool", "boolean", "description", "final", "type", "<", "@"];

pub struct Form {
    pub at: usize,
    pub owner: Owner,
    /// False if the value is known only at run time.
    pub always_blocks: bool,
}

/// What tells the owner's kind.
pub enum Owner {
    /// The owner itself, or the name of its kind.
    Expression {
        value: Range<usize>,
        api_version: Range<usize>,
    },
    /// The resource of the kopf handler that runs this token.
    Handled(usize),
    Unknown,
}

impl Owner {
    fn of(value: Option<Range<usize>>) -> Self {
        value.map_or(Self::Unknown, |value| Self::Expression { value, api_version: 0..0 })
    }
}

pub fn find(file: &File) -> Vec<Form> {
    let uses_kopf = file.syntax == Syntax::Python && file.tokens.iter().any(|it| it.text == "kopf");
    let (mut forms, mut at) = (Vec::new(), 0);
    while at < file.tokens.len() {
        let is_call = file.code(at + 1) == "(" && !matches!(file.before(at), "def" | "fn");
        let is_kopf = uses_kopf && (file.before(at) != "." || file.before(at - 1) == "kopf");
        let call = match file.code(at) {
            _ if !is_call => None,
            "adopt" | "append_owner_reference" if is_kopf => Some(kopf(file, at, 1)),
            "build_owner_reference" if is_kopf => Some(kopf(file, at, 0)),
            // Stackable's operator-rs.
            "ownerreference_from_resource" => Some(positional(file, at, 1, 0)),
            // The constructors of fabric8, and of the client for C#.
            "OwnerReference" if file.items(at + 1).len() == 6 => {
                positional(file, at, 1, 3).map(Some)
            }
            "V1OwnerReference" if file.syntax == Syntax::Braces => {
                positional(file, at, 4, 1).map(Some)
            }
            _ => None,
        };
        match call {
            Some(form) => {
                forms.extend(form);
                at = file.end_of(at + 1);
            }
            None => forms.extend(spelt_out(file, at)),
        }
        at += 1;
    }
    forms
}

/// kopf blocks unless it is told not to, and takes the handler's object unless it is given an owner.
fn kopf(file: &File, at: usize, owner_position: usize) -> Option<Form> {
    let always_blocks = match file.argument(at + 1, "block_owner_deletion", usize::MAX) {
        Some(flag) => blocks(file, flag.start)?,
        None => true,
    };
    let owner = file.argument(at + 1, "owner", owner_position);
    let owner = if owner.is_some() { Owner::of(owner) } else { Owner::Handled(at) };
    Some(Form { at, owner, always_blocks })
}

/// A call that takes the flag and the owner at these positions.
fn positional(file: &File, at: usize, flag: usize, owner: usize) -> Option<Form> {
    let always_blocks = blocks(file, file.argument(at + 1, "blockOwnerDeletion", flag)?.start)?;
    Some(Form { at, owner: Owner::of(file.argument(at + 1, "kind", owner)), always_blocks })
}

/// The field by its name: in a literal, a map, an assignment, a setter or a builder.
fn spelt_out(file: &File, at: usize) -> Option<Form> {
    let always_blocks = blocks(file, value_of(file, at, "blockownerdeletion")?)?;
    let near = |field| field_near(file, at, field).map(|value| file.expression(value));
    let owner = match near("kind").or_else(|| near("uid")).or_else(|| made_from(file, at)) {
        Some(value) => Owner::Expression { value, api_version: near("apiversion").unwrap_or(0..0) },
        None => Owner::Unknown,
    };
    Some(Form { at, owner, always_blocks })
}

/// Whether the value at `start` is always true. `None` if it is false, or is no value at all.
fn blocks(file: &File, start: usize) -> Option<bool> {
    let at = (start..file.tokens.len()).find(|it| !WRAPPERS.contains(&file.code(*it)))?;
    let token = file.tokens[at];
    let is_declaration = TYPES.contains(&token.text) || file.before(at) == "Boolean";
    match &*token.text.to_ascii_lowercase() {
        "true" | "yes" => Some(true),
        "false" | "no" | "none" | "null" | "undefined" => None,
        "{" | "$" if token.is_data => Some(false).filter(|_| file.code(at + 1) != "type"),
        "!" => Some(false),
        // A map from the names of fields to those of types is no reference.
        _ => Some(false).filter(|_| token.class == Class::Word && !is_declaration),
    }
}

/// If the token at `at` names `field` in order to set it, where the value starts. Any spelling counts:
/// `apiVersion`, `api_version`, `withApiVersion` or `"apiVersion"`.
fn value_of(file: &File, at: usize, field: &str) -> Option<usize> {
    let token = file.tokens[at];
    if !(field.len()..field.len() + 8).contains(&token.text.len()) {
        return None;
    }
    let name = token.text.to_ascii_lowercase().replace('_', "");
    name.strip_suffix(field).filter(|prefix| matches!(*prefix, "" | "with" | "set"))?;
    let next = at + 1 + usize::from(token.class == Class::Text && file.code(at + 1) == "]");
    match (file.code(next), file.code(next + 1)) {
        ("=", "=") | (":", ":") | ("(", ")") => None,
        // In kube-rs, `Widget::kind(&())` reads the kind.
        ("(", "&") => None,
        ("=" | "-", ">") => Some(next + 2),
        (":" | "=" | "(", _) => Some(next + 1),
        // As in `Map.of("kind", kind)`, and Kotlin's `"kind" to kind`.
        ("," | "to", _) if token.class == Class::Text => Some(next + 1),
        _ => None,
    }
}

/// The value of another field of the reference whose flag is at `flag`.
fn field_near(file: &File, flag: usize, field: &str) -> Option<usize> {
    // In `reference["kind"]` and `map.put("kind", kind)`, the key has brackets of its own.
    let brackets = |at: usize| match file.parent(at) {
        Some(open) if open + 1 == at && file.items(open).len() <= 2 && file.code(open) != "{" => {
            file.parent(open)
        }
        parent => parent,
    };
    let token = file.tokens[flag];
    let is_beside = |at: &usize| {
        let is_block_yaml = token.is_data && file.tokens[*at].line != token.line;
        brackets(*at) == brackets(flag)
            && (!is_block_yaml || file.tokens[*at].column == token.column)
    };
    outward(file, flag).find_map(|at| value_of(file, at, field).filter(|_| is_beside(&at)))
}

/// The owner in a nearby call of a framework that makes the rest of the reference.
fn made_from(file: &File, flag: usize) -> Option<Range<usize>> {
    let function = |at| file.function_around(at).map(|it| it.name);
    let mut near = outward(file, flag).filter(|at| function(*at) == function(flag));
    near.find_map(|at| match file.code(at) {
        "initialize_from_resource" | "WithOwnerReference" | "addOwnerReference" => {
            file.items(at + 1).pop()
        }
        "controller_owner_ref" | "owner_ref" | "MakeOwnerReference" if file.before(at) == "." => {
            Some(at.checked_sub(2)?..at - 1)
        }
        _ => None,
    })
}

/// The tokens around `at`, nearest first.
fn outward(file: &File, at: usize) -> impl Iterator<Item = usize> {
    let around = (1..NEAR).flat_map(move |step| [at.wrapping_sub(step), at + step]);
    around.filter(|at| *at < file.tokens.len())
}
