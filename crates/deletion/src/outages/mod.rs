//! Servers and nodes that a deletion needs, and that do not answer.

mod health;

use std::collections::BTreeMap;

use owner_references_policy::{
    kinds::built_in,
    text::{printable, quoted},
};
use ownerrefs_model::{
    kinds::names::{API_SERVICE, CRD, SERVICE},
    report::Likelihood,
    snapshot::{Details, Graph, ObjectName, admission::Webhook},
};
use serde_json::json;

use self::health::Down;
use crate::{
    kubectl::Kubectl,
    steps::{Rank, Step},
    webhooks::{Operation, Request},
};

#[derive(Clone)]
pub struct Outage {
    pub object: ObjectName,
    /// A sentence that starts with the object.
    pub message: String,
    pub likelihood: Likelihood,
    /// Whether the outage would begin only with the previewed deletion.
    pub is_foreseen: bool,
    pub steps: Vec<Step>,
}

impl Outage {
    fn new(object: ObjectName, state: &str, likelihood: Likelihood, steps: Vec<Step>) -> Self {
        Self { message: format!("{object} {state}"), object, likelihood, is_foreseen: false, steps }
    }

    /// The outage of a Service that is `down`. The step `removal` deletes the object that calls the Service.
    fn without(down: Down, object: ObjectName, state: &str, removal: Step) -> Self {
        let steps = down.first_step.into_iter().chain([removal]).collect();
        let outage = Self::new(object, &format!("{state} {}", down.words), down.likelihood, steps);
        Self { is_foreseen: down.is_foreseen, ..outage }
    }
}

pub struct Outages<'a> {
    pub graph: &'a Graph<'a>,
    pub kubectl: &'a Kubectl<'a>,
    /// Whether the previewed deletion takes an object.
    is_deleted: &'a dyn Fn(usize) -> bool,
    webhooks: Vec<(&'a Webhook, Outage)>,
    /// By name.
    api_services: BTreeMap<String, Outage>,
    /// By CRD.
    pub conversions: BTreeMap<usize, Outage>,
}

impl<'a> Outages<'a> {
    pub fn new(
        graph: &'a Graph,
        kubectl: &'a Kubectl,
        is_deleted: &'a dyn Fn(usize) -> bool,
    ) -> Self {
        let (webhooks, api_services, conversions) = Default::default();
        let mut outages = Self { graph, kubectl, is_deleted, webhooks, api_services, conversions };
        for (index, object) in graph.all() {
            match &object.details {
                _ if object.is(CRD) => outages.add_conversion(index),
                _ if is_deleted(index) => {}
                Details::Webhooks(webhooks) => outages.add_webhooks(object.name(), webhooks),
                Details::ApiService { is_available } => {
                    outages.add_api_service(index, *is_available)
                }
                _ => {}
            }
        }
        for (api_version, _) in &graph.coverage.undiscovered {
            if let Some(outage) = outages.silent_api(api_version) {
                outages.api_services.entry(outage.object.name.clone()).or_insert(outage);
            }
        }
        outages
    }

    fn add_webhooks(&mut self, object: ObjectName, webhooks: &'a [Webhook]) {
        let down =
            |webhook: &Webhook| self.service(&webhook.client_config.service.clone()?.link(SERVICE));
        let dead: Vec<_> =
            webhooks.iter().filter_map(|webhook| Some((webhook, down(webhook)?))).collect();
        let is_all_dead = dead.len() == webhooks.len();
        for (webhook, down) in
            dead.into_iter().filter(|(it, _)| it.failure_policy.as_deref() != Some("Ignore"))
        {
            let removal = match is_all_dead {
                true => self.kubectl.delete(&object),
                false => {
                    let patch = json!({"webhooks": [{"name": webhook.name, "$patch": "delete"}]});
                    self.kubectl.patch(&object, "strategic", &patch)
                }
            };
            let advice = "Reinstall what served the webhook. If that is gone for good, remove the webhook, which ends its checks:";
            let is_conditional = webhook.match_conditions.as_ref().is_some_and(|it| !it.is_empty());
            let state = format!(
                "has the webhook {}, which fails closed{}, and whose",
                quoted(&webhook.name, 253),
                if is_conditional { " where its matchConditions hold" } else { "" },
            );
            let removal = Rank::Unblock.step(advice, removal);
            let mut outage = Outage::without(down, object.clone(), &state, removal);
            if is_conditional {
                outage.likelihood = Likelihood::Possible;
            }
            self.webhooks.push((webhook, outage));
        }
    }

    fn add_conversion(&mut self, crd: usize) {
        let (graph, object) = (self.graph, &self.graph[crd]);
        // Nothing is converted if every object is stored in the version that clients ask for.
        if let Details::Crd { versions, stored_versions } = &object.details
            && let [stored] = &stored_versions[..]
        {
            let preferred = graph.kinds.defined_by(&object.metadata.name).filter(|_| graph.is_live);
            if *versions == 1 || preferred.is_some_and(|served| served.version == *stored) {
                return;
            }
        }
        let Some(down) = object.links.first().and_then(|link| self.service(link)) else { return };
        let advice = "Reinstall what served the conversion webhook. If that is gone for good, turn conversion off. \
            An object that is then written in another version than it was stored in can lose fields:";
        let patch = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
        let turn_off = Rank::Unblock.step(advice, self.kubectl.merge(&object.name(), &patch));
        let mut outage =
            Outage::without(down, object.name(), "has a conversion webhook whose", turn_off);
        // A conversion webhook is called only for objects that are stored in another version.
        outage.likelihood = outage.likelihood.min(Likelihood::Likely);
        self.conversions.insert(crd, outage);
    }

    fn add_api_service(&mut self, index: usize, is_available: Option<bool>) {
        let object = &self.graph[index];
        let down = object.links.first().and_then(|link| self.service(link));
        let is_doomed = down.as_ref().is_some_and(|down| down.is_foreseen);
        let likelihood = match (is_available, &down) {
            (Some(false), _) => Likelihood::Certain,
            (Some(true), _) if !is_doomed => return,
            (_, Some(down)) => down.likelihood,
            (_, None) => return,
        };
        let state = if is_doomed { "would stop answering" } else { "is not available" };
        let outage = self.api_outage(object.name(), state, down);
        let outage = Outage { likelihood, is_foreseen: is_doomed, ..outage };
        self.api_services.insert(object.metadata.name.clone(), outage);
    }

    /// The APIService of an `apiVersion` that is known only by its failure to answer.
    pub fn silent_api(&self, api_version: &str) -> Option<Outage> {
        let (group, version) = api_version.split_once('/')?;
        let name = format!("{version}.{group}");
        let object = ObjectName::new("apiregistration.k8s.io/v1", API_SERVICE.1, "", &name);
        // kube-apiserver answers for its own APIs and for CRDs, so deleting their APIService cures nothing.
        let stored = self.graph.find(API_SERVICE, "", &name).map(|it| &self.graph[it]);
        let is_local = built_in::is_complete_for(group, version)
            || stored.is_some_and(|it| it.links.is_empty());
        let state = format!("does not answer for {}", printable(api_version, 320));
        (!is_local).then(|| self.api_outage(object, &state, None))
    }

    fn api_outage(&self, object: ObjectName, state: &str, down: Option<Down>) -> Outage {
        let cause = down.as_ref().map(|down| format!(": its {}", down.words)).unwrap_or_default();
        let advice = "See why the APIService does not answer:";
        let look = || Rank::Unblock.step(advice, self.kubectl.describe(&object));
        let first = down.map_or_else(|| Some(look()), |down| down.first_step);
        let advice = "Reinstall the server behind the APIService. If that is gone for good, delete the APIService:";
        let steps = [first, Some(Rank::Unblock.step(advice, self.kubectl.delete(&object)))];
        let steps = steps.into_iter().flatten().collect();
        Outage::new(object, &format!("{state}{cause}"), Likelihood::Certain, steps)
    }

    /// The admission and conversion webhooks that would fail a write to an object.
    pub fn refusing(&self, operation: Operation, index: usize) -> Vec<&Outage> {
        let (graph, object) = (self.graph, &self.graph[index]);
        let request = Request { operation, object, graph };
        let called = self.webhooks.iter().filter(|it| request.reaches(it.0));
        let crd = (!self.conversions.is_empty()).then(|| graph.crd_of(object)).flatten();
        called.map(|it| &it.1).chain(crd.and_then(|crd| self.conversions.get(&crd))).collect()
    }

    /// What keeps the namespace controller from listing the contents of any namespace.
    pub fn hiding_contents(&self) -> impl Iterator<Item = &Outage> {
        let conversions = self.conversions.iter().filter(|&(&crd, _)| {
            let (graph, name) = (self.graph, &self.graph[crd].metadata.name);
            let was_listed = graph.is_live && !graph.coverage.unlisted().contains(name);
            !was_listed && graph.kinds.defined_by(name).is_some_and(|served| served.namespaced)
        });
        self.api_services.values().chain(conversions.map(|(_, outage)| outage))
    }

    /// The outages that only the previewed deletion would bring about.
    pub fn foreseen(&self) -> impl Iterator<Item = &Outage> {
        let webhooks = self.webhooks.iter().map(|(_, outage)| outage);
        let conversions =
            self.conversions.iter().filter(|&(&crd, _)| !(self.is_deleted)(crd)).map(|it| it.1);
        webhooks.chain(conversions).chain(self.api_services.values()).filter(|it| it.is_foreseen)
    }

    /// The dead APIService that serves an `apiVersion`.
    pub fn api_service(&self, api_version: &str) -> Option<&Outage> {
        let (group, version) = api_version.split_once('/')?;
        self.api_services.get(&format!("{version}.{group}"))
    }

    /// The dead webhook of this name, which some error has named.
    pub fn webhook(&self, name: &str) -> Option<&Outage> {
        self.webhooks.iter().find(|(webhook, _)| webhook.name == name).map(|(_, outage)| outage)
    }
}
