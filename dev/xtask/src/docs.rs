//! The table of rules in the docs, and a check that each rule and setting has its prose.

use anyhow::{Context, Result, ensure};
use owner_references_policy::finding::Rule;
use serde_json::Value;

use crate::{Checkout, items, properties, schemas::choices, text};

const HEAD: &str = "| rule | values, default first | objects to |\n| --- | --- | --- |\n";

pub fn write_tables(checkout: &mut Checkout, schema: &Value) -> Result<()> {
    let (mut rows, rules_page) = (String::new(), checkout.read("docs/rules.md")?);
    for rule in Rule::ALL {
        let id = rule.id();
        ensure!(rules_page.contains(&format!("\n## {id}\n")), "docs/rules.md needs `## {id}`");
        rows +=
            &format!("| `{id}` | {} | {} |\n", values(&schema["properties"][id]), rule.summary());
    }
    for file in ["README.md", "docs/settings.md"] {
        let page = checkout.read(file)?;
        let (before, table) =
            page.split_once(HEAD).with_context(|| format!("{file} lacks the table of rules"))?;
        let after = table.split_once("\n\n").map_or("", |(_, after)| after);
        checkout.write(file, &format!("{before}{HEAD}{rows}\n{after}"))?;
    }

    let page = checkout.read("docs/settings.md")? + &rows;
    for (key, property) in properties(schema) {
        let row = format!("| `{key}` | {}", values(property));
        let default = &property["default"];
        let defaults = [default].into_iter().chain(items(default)).filter_map(Value::as_str);
        for needed in defaults.chain([row.as_str()]) {
            ensure!(page.contains(needed), "docs/settings.md lacks \"{needed}\"");
        }
    }
    Ok(())
}

fn values(property: &Value) -> String {
    let mut values = choices(property);
    values.sort_by_key(|value| **value != property["default"]);
    values.iter().map(|value| format!("`{}`", text(value))).collect::<Vec<_>>().join(", ")
}
