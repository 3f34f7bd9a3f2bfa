//! Kubernetes' label selectors.

use std::collections::BTreeMap;

use serde::Deserialize;

/// A label's value is `None` where a manifest has `null`, which Kubernetes reads as empty.
pub type Labels = BTreeMap<String, Option<String>>;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Selector {
    match_labels: Option<Labels>,
    match_expressions: Option<Vec<Requirement>>,
}

#[derive(Debug, Clone, Deserialize)]
struct Requirement {
    key: String,
    operator: Operator,
    values: Option<Vec<String>>,
}

#[derive(Debug, Clone, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    /// Each requirement, such as `team In [a, b]`.
    pub fn in_words(&self) -> Vec<String> {
        let labels = self.labels().map(|(key, value)| format!("{key}={value}"));
        let expressions = self.match_expressions.iter().flatten().map(|it| match &it.values {
            Some(values) => format!("{} {:?} [{}]", it.key, it.operator, values.join(", ")),
            None => format!("{} {:?}", it.key, it.operator),
        });
        labels.chain(expressions).collect()
    }

    fn labels(&self) -> impl Iterator<Item = (&String, &str)> {
        self.match_labels.iter().flatten().map(|(key, value)| (key, value.as_deref().unwrap_or("")))
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        let label =
            |key: &String| labels.get(key).map(|value| value.as_deref().unwrap_or_default());
        let meets = |Requirement { key, operator, values }: &Requirement| {
            let is_listed = values.iter().flatten().any(|value| label(key) == Some(value));
            match operator {
                Operator::In => is_listed,
                Operator::NotIn => !is_listed,
                Operator::Exists => label(key).is_some(),
                Operator::DoesNotExist => label(key).is_none(),
            }
        };
        self.labels().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().flatten().all(meets)
    }
}
