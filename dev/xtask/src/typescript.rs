//! The TypeScript type of the settings.

use serde_json::{Value, json};

use crate::{
    NOTICE, items, properties,
    schemas::{choices, own_type},
    text,
};

pub fn settings(schema: &Value) -> String {
    let mut fields = String::new();
    for (key, property) in properties(schema) {
        let description = text(&property["description"]);
        fields += &format!(
            "  /** {} */\n  {key}?: {};\n",
            description.replace("*/", "*\\/"),
            type_of(property)
        );
    }
    let action = type_of(&schema["properties"]["changeOwners"]);
    format!(
        "// {NOTICE}\n\nexport type Action = {action};\n\n\
         /** The policy's settings. Absent, null and empty mean the default. */\n\
         export interface Settings {{\n{fields}}}\n"
    )
}

fn type_of(schema: &Value) -> String {
    match own_type(schema) {
        "" => choices(schema).iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "),
        "array" => type_of(&schema["items"]) + "[]",
        "object" => {
            let fields = properties(schema).map(|(key, property)| {
                let mark = if items(&schema["required"]).contains(&json!(key)) { "" } else { "?" };
                format!("{key}{mark}: {}", type_of(property))
            });
            format!("{{ {} }}", fields.collect::<Vec<_>>().join("; "))
        }
        "integer" => "number".into(),
        other => other.into(),
    }
}
