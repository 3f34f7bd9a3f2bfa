//! Build constraints, which keep a file out of some builds.

/// Files that need one of these tags are never shipped.
const AUXILIARY: [&str; 5] = ["e2e", "ignore", "integration", "test", "tools"];
/// These tags hold when an operator's image is built with no tags of its own.
const USUAL: [&str; 6] = ["amd64", "arm64", "cgo", "gc", "linux", "unix"];

fn constraints(text: &str) -> impl Iterator<Item = &str> {
    let head = text.lines().take_while(|line| !line.starts_with("package "));
    head.filter_map(|line| line.strip_prefix("//go:build ").or(line.strip_prefix("// +build ")))
}

/// Whether no shipped build includes the file.
pub fn is_ignored(text: &str) -> bool {
    constraints(text).any(|tags| AUXILIARY.contains(&tags.trim()))
}

/// Whether the file is built only if someone asks for a tag. Parentheses are not taken into account.
pub fn needs_a_tag(text: &str) -> bool {
    let holds = |tag: &str| {
        let tag = tag.trim_matches(['(', ')', ' ', '\t']);
        tag.starts_with('!') || tag.starts_with("go1") || USUAL.contains(&tag)
    };
    constraints(text).any(|tags| {
        // The older syntax has a space for "or", and a comma for "and".
        let tags = tags.replace(" && ", ",").replace("||", " ");
        !tags.split_whitespace().any(|choice| choice.split(',').all(holds))
    })
}
