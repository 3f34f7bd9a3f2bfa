//! CEL has no loop whose steps have cost limits of their own, so `owner_rights.yaml` is written out for each owner.

use super::homes::Validation;

/// How many owners an admission policy judges by name.
const OWNERS: usize = 16;

pub fn definitions() -> Vec<(String, String)> {
    let list = |item: &dyn Fn(usize) -> String| {
        let items = Vec::from_iter((0..OWNERS).map(item));
        format!("[{}]", Vec::from_iter(items.chunks(4).map(|line| line.join(", "))).join(",\n"))
    };
    let left_after = |taken: usize| match taken {
        0 => "questions".to_owned(),
        OWNERS => "questionsLeft".to_owned(),
        _ => format!("questionsAfter{taken}"),
    };
    let firsts = format!("{}\n.filter(left, size(left) > 0).map(left, left[0])", list(&left_after));
    let mut all = vec![
        ("places".into(), format!("{:?}", Vec::from_iter(0..OWNERS))),
        ("firstQuestions".into(), firsts),
        ("answers".into(), list(&|place| format!("answer{place}"))),
    ];
    for place in 0..OWNERS {
        all.push((left_after(place + 1), format!("withoutFirst({})", left_after(place))));
        all.push((format!("answer{place}"), format!("answerAt({place})")));
    }
    all
}

pub fn validations() -> Vec<Validation> {
    let validation =
        |admits: &str, message: &str| Validation { admits: admits.into(), message: message.into() };
    let of_owner = |place| {
        validation(
            &format!("isNotRefused(answer{place})"),
            &format!("refusals[?{place}].orValue('')"),
        )
    };
    let mut all = vec![validation("isWithinLimit", "tooManyOwners")];
    all.extend((0..OWNERS).map(of_owner));
    all.push(validation("noCheckFailed", "unchecked(uncheckedTopic)"));
    all
}
