//! Losses that neither command may pass over. The right answers are model-labelled.

use serde_json::Value;
use testkit::{
    assert_mentions, items,
    objects::{blocking, owned},
    text, yaml,
};

use super::{held, on, stored};
use crate::{Scratch, outcome};

const FOLDER: &str = "crates/ownerrefs/tests/cli/deletions";

#[test]
fn each_public_report_and_each_forecast_gets_its_right_answer() {
    for folder in ["reports", "forecasts"].map(|it| format!("{FOLDER}/{it}")) {
        for case in items(&yaml(&testkit::read(&format!("{folder}/expected.yaml")))) {
            let answer = outcome(
                Scratch::new().command(text(&case["command"])).current_dir(testkit::path(&folder)),
            );
            let (printed, texts) = (&answer.stdout, |key: &str| items(&case[key]).iter().map(text));
            assert_mentions(printed, &Vec::from_iter(texts("mentions")));
            assert!(
                case["anyOf"].is_null() || texts("anyOf").any(|it| printed.contains(it)),
                "{printed}"
            );
            let mut never = texts("never").chain(["kube-controller-manager"]);
            assert!(answer.code == 1 && !never.any(|it| printed.contains(it)), "{printed}");
        }
    }
}

/// `[apiVersion, kind, path, fields, {owners, held}]`, where each owner is an earlier object's name.
fn objects(written: &Value) -> Vec<Value> {
    let mut objects: Vec<Value> = Vec::new();
    for short in items(written) {
        let mut object = stored(text(&short[0]), text(&short[1]), text(&short[2]), text(&short[3]));
        let references = items(&short[4]["owners"]).iter().map(|name| {
            let owner = objects.iter().find(|it| it["metadata"]["name"] == *name);
            let [api_version, kind] = owner
                .map_or(["v1", "ConfigMap"], |it| [text(&it["apiVersion"]), text(&it["kind"])]);
            blocking(api_version, kind, text(name))
        });
        let unread =
            (short[4]["unreadOwner"] == true).then(|| blocking("apps/v1", "Deployment", "unread"));
        object = owned(object, &references.chain(unread).collect::<Vec<_>>());
        if let Some(finalizers) = short[4]["held"].as_array() {
            object = held(object, &finalizers.iter().map(text).collect::<Vec<_>>());
        }
        objects.push(object);
    }
    objects
}

#[test]
fn each_kind_of_loss_is_named() {
    let mut wrong = Vec::new();
    for case in items(&yaml(&testkit::read(&format!("{FOLDER}/losses.yaml")))) {
        let answer = on(&objects(&case["objects"]), text(&case["run"]));
        let printed = answer.stdout + &answer.stderr;
        let in_order = items(&case["says"])
            .iter()
            .try_fold(&*printed, |rest, it| Some(rest.split_once(text(it))?.1));
        let says_too_much = items(&case["never"]).iter().any(|it| printed.contains(text(it)));
        if in_order.is_none()
            || says_too_much
            || case["exit"].as_i64().unwrap_or(1) != i64::from(answer.code)
        {
            wrong.push(format!("{}: exit {}\n{printed}", case["name"], answer.code));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
