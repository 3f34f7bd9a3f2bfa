//! One request's questions to the cluster: each asked once, and only so many.

use std::rc::Rc;

use crate::{
    cluster::{Access, Cluster, HostError, Query, User},
    finding::{Cause, Question},
    settings::Settings,
};

/// The most access reviews that one request may cause.
pub const MAX_REVIEWS: usize = 100;
/// The most gets and lists that one request may cause.
pub const MAX_LOOKUPS: usize = 100;

/// Why a question has no answer.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Unanswered {
    Host(Question, HostError),
    OverLimit,
}

impl From<Unanswered> for Cause {
    fn from(unanswered: Unanswered) -> Self {
        match unanswered {
            Unanswered::Host(question, error) => Self::Unchecked(question, error),
            Unanswered::OverLimit => Self::TooManyQuestions(None),
        }
    }
}

type Lookup = Result<Option<Rc<str>>, HostError>;

pub(crate) struct Inquiry<'a, C> {
    pub settings: &'a Settings,
    /// What is known of owner kinds so far.
    pub kinds: crate::kinds::Learned,
    cluster: &'a C,
    reviews: Vec<(&'a User, Access, Result<bool, HostError>)>,
    lookups: Vec<(String, Lookup)>,
}

impl<'a, C: Cluster> Inquiry<'a, C> {
    pub fn new(settings: &'a Settings, cluster: &'a C) -> Self {
        Self {
            settings,
            kinds: Default::default(),
            cluster,
            reviews: Vec::new(),
            lookups: Vec::new(),
        }
    }

    pub fn reviews_left(&self) -> usize {
        MAX_REVIEWS.saturating_sub(self.reviews.len())
    }

    /// The answer to a review that was already asked.
    pub fn recall(&self, user: &User, access: &Access) -> Option<Result<bool, HostError>> {
        let asked = self.reviews.iter().find(|(who, what, _)| what == access && *who == user);
        asked.map(|(_, _, answer)| answer.clone())
    }

    pub async fn may(&mut self, user: &'a User, access: &Access) -> Result<bool, Unanswered> {
        let answer = match self.recall(user, access) {
            Some(answer) => answer,
            None if self.reviews_left() == 0 => return Err(Unanswered::OverLimit),
            None => {
                let answer = self.cluster.review(user, access).await;
                self.reviews.push((user, access.clone(), answer.clone()));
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
    ) -> Result<Option<Rc<str>>, Unanswered> {
        let namespace = query.namespace.unwrap_or_default();
        let key = [query.api_version, query.kind, namespace, name.unwrap_or("/")].join(" ");
        let key = query.fields.iter().fold(key, |key, field| key + " " + field);
        let answer = match self.lookups.iter().find(|(asked, _)| *asked == key) {
            Some((_, answer)) => answer.clone(),
            None if self.lookups.len() >= MAX_LOOKUPS => return Err(Unanswered::OverLimit),
            None => {
                let answer = match name {
                    Some(name) => self.cluster.get(query, name).await,
                    None => self.cluster.list(query).await.map(Some),
                };
                let answer = answer.map(|json| json.map(Rc::from));
                self.lookups.push((key, answer.clone()));
                answer
            }
        };
        answer.map_err(|error| Unanswered::Host(question.clone(), error))
    }
}
