//! Reads stored objects for the rules on DELETE.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    cluster::{Cluster, HostError, Inquiry, Query, Question, Unanswered, read_reply},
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
    /// Lists them all, or gets the one called `name` past any cache.
    pub async fn read<C: Cluster>(
        &self,
        inquiry: &mut Inquiry<'_, C>,
        name: Option<&str>,
    ) -> Result<Vec<Stored>, Unanswered> {
        #[derive(Deserialize)]
        struct List<'a> {
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
        }

        let Self { api_version, kind, namespace } = self;
        let question = Question::Objects(kind.clone());
        let namespace = Some(namespace.as_str()).filter(|namespace| !namespace.is_empty());
        let (fields, fresh) = (Stored::fields_of(kind), name.is_some());
        let query = Query { api_version, kind, namespace, fields, fresh };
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
        items.into_iter().map(|item| Stored::from_json(item).map_err(|_| unreadable())).collect()
    }
}
