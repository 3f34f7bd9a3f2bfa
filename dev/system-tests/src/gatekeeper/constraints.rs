//! Evaluates the chart's constraints, and answers `external_data` as Gatekeeper does, cache included.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use regorus::Engine;
use serde_json::{Value, json};
use testkit::{api::Api, items, text};

use crate::chart::only;

/// What the requester is told.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// The message of a constraint on `deny`.
    pub refusal: Option<String>,
    /// The messages of the others.
    pub warnings: Vec<String>,
}

/// The template and its constraints, compiled.
pub struct Constraints {
    engine: Engine,
    constraints: Vec<Value>,
    /// The provider's items by key. They never expire.
    cache: Arc<Mutex<HashMap<String, Value>>>,
}

impl Constraints {
    /// Reads them from the chart's `objects`. Their `external_data` asks `provider`.
    pub fn new(objects: &[Value], provider: Api) -> Self {
        let source =
            &only(objects, "ConstraintTemplate")["spec"]["targets"][0]["code"][0]["source"];
        let (mut engine, cache) = (Engine::new(), Arc::<Mutex<HashMap<_, _>>>::default());
        engine.add_policy("template.rego".into(), text(&source["rego"]).into()).unwrap();
        // As in OPA, a built-in function that fails is undefined.
        engine.set_strict_builtin_errors(false);
        let (name, shared) = (only(objects, "Provider")["metadata"]["name"].clone(), cache.clone());
        let external_data = move |arguments: Vec<regorus::Value>| {
            let call = json!(arguments[0]);
            assert_eq!(call["provider"], name);
            regorus::Value::from_json_str(
                &ask(&provider, &shared, text(&call["keys"][0])).to_string(),
            )
        };
        engine.add_extension("external_data".into(), 1, Box::new(external_data)).unwrap();
        // The first evaluation analyses the policy, which each clone would otherwise do again.
        engine.eval_rule("data.ownerreferences.review".into()).unwrap();
        let constraints = objects.iter().filter(|object| object["kind"] == "OwnerReferences");
        Self { engine, constraints: constraints.cloned().collect(), cache }
    }

    /// Judges an admission request by every constraint.
    pub fn review(&self, request: &Value) -> Outcome {
        let (mut request, mut outcome) = (request.clone(), Outcome::default());
        // As Gatekeeper does.
        if request["operation"] == "DELETE" {
            request["object"] = request["oldObject"].clone();
        }
        if request["kind"]["kind"] == "Namespace" {
            request.as_object_mut().unwrap().remove("namespace");
        }
        for spec in self.constraints.iter().map(|constraint| &constraint["spec"]) {
            let mut engine = self.engine.clone();
            engine
                .set_input_json(
                    &json!({"review": request, "parameters": spec["parameters"]}).to_string(),
                )
                .unwrap();
            let violations =
                json!(engine.eval_rule("data.ownerreferences.violation".into()).unwrap());
            for message in items(&violations).iter().map(|violation| text(&violation["msg"]).into())
            {
                match text(&spec["enforcementAction"]) {
                    "deny" => outcome.refusal = Some(message),
                    _ => outcome.warnings.push(message),
                }
            }
        }
        outcome
    }

    /// Every key that the provider has answered.
    pub fn keys(&self) -> Vec<String> {
        self.cache.lock().unwrap().keys().cloned().collect()
    }
}

fn ask(provider: &Api, cache: &Mutex<HashMap<String, Value>>, key: &str) -> Value {
    let cached = cache.lock().unwrap().get(key).cloned();
    let item = match cached {
        Some(item) => item,
        None => {
            let reply = provider.send("POST", "/validate", &json!({"request": {"keys": [key]}}));
            if !reply.is_ok() {
                return json!({"responses": null, "errors": null, "status_code": 500, "system_error": reply.body.to_string()});
            }
            let item = reply.body["response"]["items"][0].clone();
            cache.lock().unwrap().insert(key.into(), item.clone());
            item
        }
    };
    let pairs = |field| Vec::from_iter(item.get(field).map(|value| json!([item["key"], value])));
    json!({"responses": pairs("value"), "errors": pairs("error"), "status_code": 200, "system_error": ""})
}
