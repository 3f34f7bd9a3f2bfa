//! Reads stored objects for the rules on DELETE.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    cluster::{Answer, Cluster, HostError, Inquiry, Query, Question, Unanswered, read_reply},
    object::stored::Stored,
};

/// The objects of a kind in one namespace, or everywhere if `namespace` is empty.
#[derive(Clone, PartialEq)]
pub struct Collection {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
}

impl Collection {
    /// Whether both collections are of one kind, in whichever namespace.
    pub fn kind_is(&self, other: &Self) -> bool {
        (&self.api_version, &self.kind) == (&other.api_version, &other.kind)
    }

    /// Lists the objects, or gets the one called `name` past any cache.
    pub async fn read<C: Cluster>(
        &self,
        inquiry: &mut Inquiry<'_, C>,
        name: Option<&str>,
    ) -> Answer<Vec<Stored>> {
        #[derive(Deserialize)]
        struct List<'a> {
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
        }

        let Self { api_version, kind, namespace } = self;
        let question = Question::Objects(kind.clone());
        let wanted = Some(namespace.as_str()).filter(|namespace| !namespace.is_empty());
        // Kubewarden starts a watch for each namespace that it lists in, and never closes one.
        let namespace = wanted.filter(|_| name.is_some() || !inquiry.cluster.lists_are_costly());
        let query =
            Query { api_version, kind, namespace, fields: Stored::FIELDS, fresh: name.is_some() };
        let Some(json) = inquiry.look_up(&question, &query, name).await? else {
            return Ok(Vec::new());
        };
        let unreadable = || Unanswered::Host(question.clone(), HostError::UnreadableReply);
        let items = match name {
            Some(_) => vec![&*json],
            None => {
                let list: List = read_reply(&json).map_err(|_| unreadable())?;
                list.items.into_iter().map(RawValue::get).collect()
            }
        };
        let mut found = Vec::new();
        for item in items {
            let stored = Stored::from_json(item).map_err(|_| unreadable())?;
            let is_wanted = namespace == wanted || Some(stored.namespace.as_str()) == wanted;
            found.extend(is_wanted.then_some(stored));
        }
        Ok(found)
    }
}
