//! Notes down what the rules ask of a cluster.

use std::cell::RefCell;

use owner_references_policy::cluster::{Access, Cluster, HostError, Query, User};

#[derive(Debug, Clone)]
pub enum Exchange {
    Review(User, Access, Result<bool, HostError>),
    Lookup(Lookup, Result<Option<String>, HostError>),
}

/// An owned [`Query`].
#[derive(Debug, Clone)]
pub struct Lookup {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub fields: &'static [&'static str],
    pub fresh: bool,
    /// `None` for a list.
    pub name: Option<String>,
}

pub struct Recorder<'a, C> {
    cluster: &'a C,
    exchanges: RefCell<Vec<Exchange>>,
}

impl<'a, C> Recorder<'a, C> {
    pub fn new(cluster: &'a C) -> Self {
        Self { cluster, exchanges: RefCell::default() }
    }

    pub fn finish(self) -> Vec<Exchange> {
        self.exchanges.into_inner()
    }

    fn note(&self, query: &Query, name: Option<&str>, answer: Result<Option<String>, HostError>) {
        let &Query { api_version, kind, namespace, fields, fresh } = query;
        let [api_version, kind] = [api_version, kind].map(String::from);
        let [namespace, name] = [namespace, name].map(|it| it.map(String::from));
        let lookup = Lookup { api_version, kind, namespace, fields, fresh, name };
        self.exchanges.borrow_mut().push(Exchange::Lookup(lookup, answer));
    }
}

impl<C: Cluster> Cluster for Recorder<'_, C> {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        let answer = self.cluster.review(user, access).await;
        let exchange = Exchange::Review(user.clone(), access.clone(), answer.clone());
        self.exchanges.borrow_mut().push(exchange);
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
