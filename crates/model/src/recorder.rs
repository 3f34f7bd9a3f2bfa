//! Notes down what the rules ask of a cluster.

use std::cell::RefCell;

use owner_references_policy::cluster::{Access, Cluster, HostError, Query, User};

/// A question and its answer.
#[derive(Debug, Clone)]
pub enum Exchange {
    /// An access review.
    Review(User, Access, Result<bool, HostError>),
    /// A get or a list.
    Lookup(Lookup, Result<Option<String>, HostError>),
}

/// An owned [`Query`].
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Lookup {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub fields: &'static [&'static str],
    pub fresh: bool,
    /// `None` for a list.
    pub name: Option<String>,
}

/// A cluster that keeps each exchange with another.
pub struct Recorder<'a, C> {
    cluster: &'a C,
    exchanges: RefCell<Vec<Exchange>>,
}

impl<'a, C> Recorder<'a, C> {
    /// Records the exchanges with `cluster`.
    pub fn new(cluster: &'a C) -> Self {
        Self { cluster, exchanges: RefCell::default() }
    }

    /// The exchanges, in order.
    pub fn finish(self) -> Vec<Exchange> {
        self.exchanges.into_inner()
    }

    fn note(&self, query: &Query, name: Option<&str>, answer: Result<Option<String>, HostError>) {
        let lookup = Lookup {
            api_version: query.api_version.into(),
            kind: query.kind.into(),
            namespace: query.namespace.map(Into::into),
            fields: query.fields,
            fresh: query.fresh,
            name: name.map(Into::into),
        };
        self.exchanges.borrow_mut().push(Exchange::Lookup(lookup, answer));
    }
}

impl<C: Cluster> Cluster for Recorder<'_, C> {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        let answer = self.cluster.review(user, access).await;
        self.exchanges.borrow_mut().push(Exchange::Review(
            user.clone(),
            access.clone(),
            answer.clone(),
        ));
        answer
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        let answer = self.cluster.get(query, name).await;
        self.note(query, Some(name), answer.clone());
        answer
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        let answer = self.cluster.list(query).await;
        self.note(query, None, answer.clone().map(Some));
        answer
    }
}
