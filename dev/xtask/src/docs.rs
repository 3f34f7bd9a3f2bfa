//! The tables of rules and settings in the docs, and a check that each rule has its prose.

use anyhow::{Context, Result, ensure};
use owner_references_policy::policy::Rule;
use serde_json::Value;

use crate::{
    Checkout, items, properties,
    schemas::{choices, own_type},
    text,
};

const RULES: &str = "| rule | values, default first | objects to |\n| --- | --- | --- |\n";
const OTHER_KEYS: &str = "| key | values, default first | meaning |\n| --- | --- | --- |\n";

pub fn write_tables(checkout: &mut Checkout, schema: &Value) -> Result<()> {
    let row = |key: &str, words: &str| {
        format!("| `{key}` | {} | {words} |\n", values(&schema["properties"][key]))
    };
    let page = checkout.read("docs/rules.md")?;
    for id in Rule::ALL.iter().map(|rule| rule.id()) {
        ensure!(page.contains(&format!("\n## {id}\n")), "docs/rules.md needs `## {id}`");
    }
    let rules: String = Rule::ALL.iter().map(|rule| row(rule.id(), rule.summary())).collect();
    let others: String = properties(schema)
        .filter(|(key, _)| Rule::ALL.iter().all(|rule| rule.id() != *key))
        .map(|(key, property)| row(key, text(&property["description"])))
        .collect();
    let file = "docs/settings.md";
    for (head, rows) in [(RULES, &rules), (OTHER_KEYS, &others)] {
        let page = checkout.read(file)?;
        let (before, table) =
            page.split_once(head).with_context(|| format!("{file} lacks the table {head}"))?;
        let after = table.split_once("\n\n").map_or("", |(_, after)| after);
        checkout.write(file, &format!("{before}{head}{rows}\n{after}"))?;
    }
    Ok(())
}

/// What a key takes, in words.
fn values(property: &Value) -> String {
    let in_code = |value: &Value| format!("`{}`", value.to_string().replace('"', ""));
    let keys = |object| properties(object).map(|(key, _)| format!("`{key}`")).collect::<Vec<_>>();
    let default = &property["default"];
    let anything = match (own_type(property), own_type(&property["items"])) {
        ("object", _) => format!("a map of {}", keys(property).join(", ")),
        ("array", "object") => format!("a list of maps of {}", keys(&property["items"]).join(", ")),
        ("array", _) => "a list of names".into(),
        ("string", _) => "a name".into(),
        (own_type, _) => {
            let booleans = [true, false].map(Value::from);
            let mut all =
                if own_type == "boolean" { booleans.iter().collect() } else { choices(property) };
            all.sort_by_key(|value| *value != default);
            return all.into_iter().map(in_code).collect::<Vec<_>>().join(", ");
        }
    };
    let defaults = if default.is_string() { std::slice::from_ref(default) } else { items(default) };
    match defaults.iter().map(in_code).collect::<Vec<_>>().join(" and ") {
        none if none.is_empty() => anything,
        defaults => format!("{defaults}, or {anything}"),
    }
}
