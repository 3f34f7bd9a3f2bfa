//! What an object's controller says, in conditions and Events, of why the object stays.

use std::{cmp::Reverse, collections::HashSet};

use ownerrefs_model::{
    kinds::names::EVENTS,
    snapshot::{Condition, Details, Graph},
};

use super::cause::{Cause, Node};
use crate::grace;

/// A condition whose type has one of these reports trouble when it is true.
const TROUBLE: [&str; 9] =
    ["block", "degrad", "delet", "error", "fail", "finaliz", "paus", "stall", "terminal"];
/// The word after one of these may be a credential.
const BEFORE_SECRETS: [&str; 6] = ["basic", "bearer", "key", "password", "secret", "token"];
const MOST_SHOWN: usize = 3;

pub fn conditions<'a>(graph: &Graph<'a>, index: usize) -> impl Iterator<Item = Node<'a>> {
    let troubles = graph.objects[index].conditions.iter().filter(|it| is_trouble(it));
    troubles.take(MOST_SHOWN).map(|it| Cause::Condition(it).alone())
}

/// The latest Warning for each reason, since the deletion began.
pub fn events<'a>(graph: &Graph<'a>, index: usize) -> Vec<Node<'a>> {
    let events = EVENTS.into_iter().flat_map(|kind| graph.users(index, kind));
    let warnings = events.filter_map(|it| match &graph.objects[it].details {
        Details::Warning(warning) => Some(&**warning),
        _ => None,
    });
    let mut warnings: Vec<_> =
        warnings.filter(|it| !grace::is_before_deletion(&it.last_seen, &graph[index])).collect();
    warnings.sort_by_key(|it| Reverse(&it.last_seen));
    let mut reasons = HashSet::new();
    warnings.retain(|it| reasons.insert(&it.says.reason));
    warnings.into_iter().take(MOST_SHOWN).map(|it| Cause::WarningEvent(&it.says).alone()).collect()
}

fn is_trouble(Condition { r#type, status, .. }: &Condition) -> bool {
    let name = r#type.to_ascii_lowercase();
    match TROUBLE.iter().any(|word| name.contains(word)) {
        true => status != "False" || name.ends_with("deleted"),
        false => ["False", "Unknown"].contains(&status.as_str()),
    }
}

/// A controller's message can quote anything, so only its words, names and small numbers are kept.
pub fn plain_words(text: &str) -> String {
    let (mut words, mut may_be_secret) = (Vec::new(), false);
    for word in text.split_whitespace().take(60) {
        let bare = word.trim_matches(|c| "\"'`()[],.:;".contains(c));
        let is_name = bare.contains(['-', '/']) && !bare.contains(|c: char| c.is_ascii_uppercase());
        let is_plain = |part: &str| {
            let longest = match part.bytes().all(|c| c.is_ascii_alphabetic() || c == b'\'') {
                true => 30,
                false if !part.bytes().all(|c| c.is_ascii_alphanumeric()) => 0,
                false if is_name => 20,
                false => 3,
            };
            part.len() <= longest
        };
        let is_kept = !may_be_secret && bare.split(['-', '.', '/']).all(is_plain);
        // As a kind, `Secret` comes before a name.
        may_be_secret = (bare != "Secret" && BEFORE_SECRETS.contains(&&*bare.to_ascii_lowercase()))
            || (may_be_secret && bare == "is");
        words.push(if is_kept { word } else { "..." });
    }
    words.dedup();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::plain_words;

    #[test]
    fn a_message_keeps_its_names_and_loses_what_could_be_a_credential() {
        for (message, kept) in [
            ("cannot resolve Database \"milk-records\": not found", None),
            ("403: sg-0a1b2c3d is used by barn/db-1, see Secret \"creds\"", None),
            ("dial postgres://ann:hunter@db failed", Some("dial ... failed")),
            (
                "bad password: hunter, with s3cret and pw=x",
                Some("bad password: ... with ... and ..."),
            ),
        ] {
            assert_eq!(plain_words(message), kept.unwrap_or(message));
        }
    }
}
