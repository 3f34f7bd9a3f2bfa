//! The rule's sentences. Each names the ways that keep the data before the ways that let it go.

use crate::{
    kinds::conventional_plural,
    policy::{
        finding::{Cause, Effect, Finding, NotFollowed, ProtectedObjects},
        protection::{LABEL, Protection},
        words::Wording,
    },
    text::printable,
};

pub fn sentence(words: Wording, _: Effect, finding: &Finding) -> Option<String> {
    Some(match &finding.cause {
        Cause::Protected(protection) => of_protected(words, *protection),
        Cause::TakesProtected(lost) => of_cascade(words, lost),
        Cause::NotFollowed(NotFollowed { failure, .. }) => {
            let topic = format!("what deleting {} would also delete", words.object());
            match failure {
                Some((question, error)) => words.unchecked(&topic, question, error),
                None => Wording::too_many_lookups(&topic),
            }
        }
        _ => return None,
    })
}

fn of_protected(words: Wording, protection: Protection) -> String {
    let (why, by_name) = match protection {
        Protection::Locked => ("locked by its label", ""),
        Protection::LockedByNamespace => ("locked by the label of its Namespace", ""),
        _ => ("goes only by a DELETE that names it", "delete it by name or "),
    };
    let keep = match words.request.is_by_collector() {
        true => "follow `ownerrefs audit`".into(),
        false if words.request.is_of_collection => "delete the other objects by name".into(),
        false => words.mark_to_keep(),
    };
    format!(
        "{} is protected, and {why}: to keep it, {keep}; to let it go, {by_name}label it {LABEL}=false",
        words.object()
    )
}

fn of_cascade(words: Wording, lost: &[ProtectedObjects]) -> String {
    let them = if matches!(lost, [only] if only.names.len() == 1) { "it" } else { "them" };
    let orphan = if words.request.is_about_namespace() { "" } else { "use --cascade=orphan, or " };
    let lost: Vec<_> = lost.iter().map(|of_kind| in_words(words, of_kind)).collect();
    format!(
        "deleting {} would also delete {}: to keep {them}, {orphan}leave the {} and {}; to let {them} go, label {them} {LABEL}=false",
        words.object(),
        lost.join(", and "),
        printable(&words.request.kind, 63),
        words.mark_to_keep()
    )
}

/// Such as `PersistentVolumeClaims "a", "b" and "c"`.
fn in_words(words: Wording, ProtectedObjects { kind, names }: &ProtectedObjects) -> String {
    let kind = printable(kind, 63);
    let Some((last, others @ [_, ..])) = names.split_last() else {
        return format!("{kind} {}", words.names(names));
    };
    let lower_case = conventional_plural(&kind);
    let stem = kind.len().min(lower_case.len()).saturating_sub(1);
    let plural = [kind.get(..stem), lower_case.get(stem..)].map(Option::unwrap_or_default).concat();
    match words.shows_all(names) {
        true => format!("{plural} {} and {}", words.names(others), words.name(last)),
        false => format!("{plural} {}", words.names(names)),
    }
}
