//! The chart, rendered for any engine and put in force.

use serde_json::{Value, json};
use system_tests::{
    chart::{CHART, only, render_chart},
    gatekeeper::{deployment::required_values, webhook::Webhook},
    installation::Installation,
};
use testkit::{admission_policies::AdmissionPolicies, control_plane::ControlPlane, documents};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Engine {
    Kubewarden,
    Kubernetes,
    Gatekeeper,
}

/// Dropping this removes the policies.
pub enum Installed {
    Kubewarden(Box<Installation>),
    Kubernetes(AdmissionPolicies),
    Gatekeeper(Box<Webhook>),
}

/// Declares one test for each engine, in a module that is named for the function which they call.
#[macro_export]
macro_rules! on_each_engine {
    ($test:ident) => {
        mod $test {
            use $crate::engine::Engine;

            #[test]
            fn kubewarden() {
                super::$test(Engine::Kubewarden);
            }

            #[test]
            fn kubernetes() {
                super::$test(Engine::Kubernetes);
            }

            #[test]
            fn gatekeeper() {
                super::$test(Engine::Gatekeeper);
            }
        }
    };
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::Kubewarden, Self::Kubernetes, Self::Gatekeeper];

    /// `values`, with those that the engine cannot do without.
    pub fn values(self, values: &Value) -> Value {
        let mut all = match self {
            Self::Kubewarden => json!({}),
            Self::Kubernetes => json!({"engine": "kubernetes"}),
            Self::Gatekeeper => required_values(),
        };
        json_patch::merge(&mut all, values);
        all
    }

    pub fn render(self, values: &Value) -> Vec<Value> {
        render_chart(CHART, &self.values(values))
    }

    /// The CustomResourceDefinitions of the engine. Gatekeeper gives a constraint the schema of its template.
    pub fn stand_ins(self) -> Vec<Value> {
        let read = |name| {
            documents(&testkit::read(&format!(
                "dev/system-tests/tests/manual/stand-ins/{name}.yaml"
            )))
        };
        match self {
            Self::Kubernetes => Vec::new(),
            Self::Kubewarden => read("kubewarden"),
            Self::Gatekeeper => {
                let (mut objects, rendered) = (read("gatekeeper"), self.render(&json!({})));
                let template = &only(&rendered, "ConstraintTemplate")["spec"]["crd"]["spec"];
                let crd =
                    objects.iter_mut().find(|it| it["spec"]["names"]["kind"] == "OwnerReferences");
                crd.unwrap()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = json!({"spec": {
                    "type": "object", "x-kubernetes-preserve-unknown-fields": true,
                    "properties": {"parameters": template["validation"]["openAPIV3Schema"]},
                }});
                objects
            }
        }
    }

    pub fn install(self, plane: &ControlPlane, values: &Value) -> Installed {
        self.install_objects(plane, &self.render(values))
    }

    pub fn install_objects(self, plane: &ControlPlane, objects: &[Value]) -> Installed {
        match self {
            Self::Kubewarden => Installed::Kubewarden(Installation::new(plane, objects).into()),
            Self::Kubernetes => Installed::Kubernetes(AdmissionPolicies::new(&plane.api, objects)),
            Self::Gatekeeper => Installed::Gatekeeper(Webhook::new(plane, objects).into()),
        }
    }
}

impl Installed {
    /// Kills the policy server or the provider, if there is one.
    pub fn stop_server(&mut self) {
        match self {
            Self::Kubewarden(installation) => installation.stop_host(),
            Self::Kubernetes(_) => {}
            Self::Gatekeeper(webhook) => webhook.provider = None,
        }
    }
}
