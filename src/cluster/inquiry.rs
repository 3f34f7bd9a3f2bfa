//! One request's questions to the cluster: each asked once, and only so many.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};

use super::{Access, Cluster, DiscoveredKind, HostError, Query, User, read_reply};
use crate::json::maps;

pub const MAX_REVIEWS: usize = 100;
pub const MAX_LOOKUPS: usize = 100;

#[derive(Debug, Clone, PartialEq)]
pub enum Question {
    Review,
    /// A get or list that finds an owner kind's resource and scope.
    KindLookup(&'static str),
    /// A get or list of objects of this kind.
    Objects(String),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Unanswered {
    Host(Question, HostError),
    OverLimit,
}

pub(crate) type Answer<T> = Result<T, Unanswered>;

impl Unanswered {
    /// Whether the installation withholds the call, so that asking again would not help.
    pub fn is_not_granted(&self) -> bool {
        matches!(self, Self::Host(_, error) if error.is_not_granted())
    }
}

#[derive(Deserialize)]
#[serde(bound = "T: DeserializeOwned")]
pub(crate) struct List<T> {
    #[serde(deserialize_with = "maps")]
    pub items: Vec<T>,
}

type Lookup = Result<Option<Arc<str>>, HostError>;

pub(crate) struct Inquiry<'a, C> {
    pub cluster: &'a C,
    /// Everyone who was asked about. A review names its user by index.
    users: Vec<User>,
    reviews: Vec<(usize, Access, Result<bool, HostError>)>,
    lookups: Vec<(String, Lookup)>,
    lookups_left: usize,
}

impl<'a, C: Cluster> Inquiry<'a, C> {
    pub fn new(cluster: &'a C) -> Self {
        let (users, reviews, lookups) = Default::default();
        Self { cluster, users, reviews, lookups, lookups_left: MAX_LOOKUPS }
    }

    pub fn reviews_left(&self) -> usize {
        MAX_REVIEWS.saturating_sub(self.reviews.len())
    }

    pub async fn may(&mut self, user: &User, access: &Access) -> Answer<bool> {
        let who = self.users.iter().position(|known| known == user).unwrap_or_else(|| {
            self.users.push(user.clone());
            self.users.len() - 1
        });
        let asked = self.reviews.iter().find(|asked| asked.0 == who && asked.1 == *access);
        let answer = match asked {
            Some((_, _, answer)) => answer.clone(),
            None if self.reviews_left() == 0 => return Err(Unanswered::OverLimit),
            None => {
                let answer = self.cluster.review(user, access).await;
                self.reviews.push((who, access.clone(), answer.clone()));
                answer
            }
        };
        answer.map_err(|error| Unanswered::Host(Question::Review, error))
    }

    /// Gets the object `name`, or lists the kind if there is no name.
    pub async fn look_up(
        &mut self,
        question: &Question,
        query: &Query<'_>,
        name: Option<&str>,
    ) -> Answer<Option<Arc<str>>> {
        let namespace = query.namespace.unwrap_or_default();
        let freshness = if query.fresh { "fresh" } else { "" };
        let key = [query.api_version, query.kind, namespace, name.unwrap_or("/"), freshness];
        let key = query.fields.iter().fold(key.join(" "), |key, field| key + " " + field);
        let answer = match self.lookups.iter().find(|(asked, _)| *asked == key) {
            Some((_, answer)) => answer.clone(),
            None => {
                // A list counts twice, because a host may need a get to prepare it.
                self.spend(if name.is_some() { 1 } else { 2 })?;
                let answer = match name {
                    Some(name) => self.cluster.get(query, name).await,
                    None => self.cluster.list(query).await.map(Some),
                };
                let answer = answer.map(|json| json.map(Arc::from));
                self.lookups.push((key, answer.clone()));
                answer
            }
        };
        answer.map_err(|error| Unanswered::Host(question.clone(), error))
    }

    /// [`Self::look_up`], with the reply parsed.
    pub async fn read<T: DeserializeOwned>(
        &mut self,
        question: Question,
        query: &Query<'_>,
        name: Option<&str>,
    ) -> Answer<Option<T>> {
        let reply = self.look_up(&question, query, name).await?.map(|json| read_reply(&json));
        reply.transpose().map_err(|error| Unanswered::Host(question, error))
    }

    /// `None` if the host has no API discovery.
    pub async fn discover(
        &mut self,
        group: &str,
        version: Option<&str>,
        fresh: bool,
    ) -> Answer<Option<Vec<DiscoveredKind>>> {
        if self.lookups_left == 0 {
            return Err(Unanswered::OverLimit);
        }
        let Some(answer) = self.cluster.discover(group, version, fresh).await else {
            return Ok(None);
        };
        self.spend(1)?;
        let question = Question::KindLookup("APIResourceList");
        answer.map(Some).map_err(|error| Unanswered::Host(question, error))
    }

    fn spend(&mut self, lookups: usize) -> Answer<()> {
        self.lookups_left = self.lookups_left.checked_sub(lookups).ok_or(Unanswered::OverLimit)?;
        Ok(())
    }
}
