//! The JSON Schemas of the settings and of the chart's values.

use owner_references_policy::policy::{Rule, Settings};
use serde_json::{Value, json};

use crate::{items, text};

pub fn settings() -> Value {
    let generator = schemars::generate::SchemaSettings::draft07()
        .with(|options| options.inline_subschemas = true);
    let mut schema = generator.into_generator().into_root_schema_for::<Settings>().to_value();
    allow_empty(&mut schema);
    for &rule in Rule::ALL {
        let property = &mut schema["properties"][rule.id()];
        property["default"] = format!("{:?}", Settings::default().mode(rule)).to_lowercase().into();
        property["description"] = format!("What to do about {}.", rule.summary()).into();
    }
    schema
}

/// Lets every optional key be null or empty, and turns documented variants into a plain `enum`.
fn allow_empty(schema: &mut Value) {
    if schema.get("required").is_some() {
        return;
    }
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.values_mut().for_each(allow_empty);
    }
    let fields = schema.as_object_mut().expect("a setting has a schema");
    fields.retain(|key, value| key != "default" || ![Value::Null, json!([])].contains(value));
    let alternatives = fields.remove("anyOf").map(|any| any[0]["oneOf"].clone());
    if let Some(variants) = alternatives {
        let values = items(&variants).iter().map(|variant| variant["const"].clone());
        schema["enum"] = values.chain([json!(""), Value::Null]).collect();
        return;
    }
    let own_type = own_type(schema).to_owned();
    if own_type == "string" {
        schema["type"] = json!(["string", "null"]);
    } else {
        (schema["type"], schema["maxLength"]) = (json!([own_type, "string", "null"]), json!(0));
    }
}

/// The values of an `enum`, without the empty ones.
pub fn choices(property: &Value) -> Vec<&Value> {
    items(&property["enum"]).iter().filter(|value| !text(value).is_empty()).collect()
}

/// The type of a property, besides those that stand for "empty".
pub fn own_type(property: &Value) -> &str {
    text(items(&property["type"]).first().unwrap_or(&property["type"]))
}

pub fn values(mut settings: Value) -> Value {
    let dialect = settings.as_object_mut().and_then(|schema| schema.remove("$schema"));
    let closed = |properties: Value| json!({"type": "object", "additionalProperties": false, "properties": properties});
    let (name, string) = (json!({"type": "string", "minLength": 1}), json!({"type": "string"}));
    let (boolean, object) = (json!({"type": "boolean"}), json!({"type": "object"}));
    let replicas = json!({"type": "integer", "minimum": 1});
    let image = closed(json!({
        "repository": string, "tag": string,
        "digest": {"type": "string", "pattern": "^(sha256:[0-9a-f]{64})?$"},
    }));
    let mut schema = closed(json!({
        "engine": {"enum": ["kubewarden", "kubernetes", "gatekeeper"]},
        "variant": {"enum": ["warn", "enforce", "repair", "guard"]},
        "enforcedNamespaces": {"type": "array", "items": {"type": "string", "pattern": "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"}},
        "skipResources": {"type": "array", "items": {"type": "string", "pattern": r"^([a-z0-9-]+(\.[a-z0-9.-]+)?(/[a-z0-9-]+)?|\*/[a-z0-9-]+)$"}},
        "readableKinds": {"type": "array", "items": settings["properties"]["protectedKinds"]["items"]},
        "onlyListedResources": boolean,
        "backgroundAudit": boolean,
        "module": image,
        "settings": settings,
        "policyServer": closed(json!({
            "name": name, "namespace": name, "serviceAccount": name,
            "create": boolean, "image": string, "replicas": replicas, "spec": object,
        })),
        "gatekeeper": closed(json!({
            "namespace": name, "image": image, "replicas": replicas, "resources": object,
            "imagePullSecrets": {"type": "array", "items": object}, "constraints": boolean,
            "tls": closed(json!({"secretName": string, "issuerRef": object, "caBundle": string})),
            "client": closed(json!({"caSecretName": name, "dnsName": string})),
        })),
        "keeper": closed(json!({
            "enabled": boolean, "schedule": name, "image": image, "resources": object,
            "imagePullSecrets": {"type": "array", "items": object},
        })),
        "rbac": closed(json!({"create": boolean})),
        "flowSchema": closed(json!({"create": boolean})),
        "failurePolicy": {"enum": ["", "Fail", "Ignore"]},
        "timeoutSeconds": {"type": "integer", "minimum": 2, "maximum": 30},
        "timeoutEvalSeconds": {"type": ["integer", "null"], "minimum": 2, "maximum": 30},
        "namespaceSelector": closed(json!({"matchExpressions": {"type": "array", "items": object}})),
        // Helm passes these to a subchart.
        "global": object,
        "enabled": boolean,
    }));
    schema["$schema"] = dialect.into();
    schema
}
