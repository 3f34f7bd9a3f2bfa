//! What the objects themselves tell of why a finalizer stays.

use owner_references_policy::text::{printable, quoted};
use ownerrefs_model::{kinds::names::JOB, report::Holder, snapshot::details::Condition};

use super::causes::Causes;
use crate::{
    finalizers::{FOREGROUND, Finalizer, JOB_TRACKING},
    grace,
    steps::Rank,
    webhooks::{self, Operation},
};

/// A condition whose type has one of these reports trouble when it is true.
const TROUBLE: [&str; 9] =
    ["block", "degrad", "delet", "error", "fail", "finaliz", "paus", "stall", "terminal"];
/// The word after one of these may be a credential.
const BEFORE_SECRETS: [&str; 6] = ["basic", "bearer", "key", "password", "secret", "token"];

impl Causes<'_> {
    /// A dependent that is newer than the deletion: its operator keeps creating it.
    pub fn of_recreation(&mut self, index: usize, finalizer: &Finalizer) -> Option<Holder> {
        let (objects, owner) = (self.graph.objects, &self.graph.objects[index]);
        let is_foreground = finalizer.name == FOREGROUND;
        (is_foreground || finalizer.known.is_none()).then_some(())?;
        let dependents = self
            .graph
            .dependents(index)
            .iter()
            .filter(|(_, it)| it.is_blocking() || !is_foreground);
        let newer = dependents
            .map(|it| &objects[it.0])
            .find(|it| grace::is_newer_than_deletion(it, owner))?;
        if is_foreground {
            self.is_explained = true;
            let advice = "An operator creates the dependents again as fast as they are deleted. \
                Stop the operator, or delete the owner again in the background, which does not wait for them:";
            let deletion =
                self.kubectl.on("delete", &owner.name(), &["--cascade=background", "--wait=false"]);
            self.steps.push(Rank::Cure.step(advice, deletion).deleting(index));
        }
        let by =
            newer.creator().map(|manager| format!(", by field manager {}", quoted(manager, 128)));
        let message = format!(
            "{} was created after the deletion began{}",
            newer.name(),
            by.unwrap_or_default()
        );
        Some(Holder { object: Some(newer.name()), ..Holder::new(message) })
    }

    /// A mutating webhook sees the removal of a finalizer, and can undo it without an error.
    pub fn of_mutating_webhooks(&mut self, index: usize) -> Vec<Holder> {
        let (graph, mut holders) = (self.graph, Vec::new());
        for &(configuration, webhook) in &self.mutating_webhooks {
            if webhooks::is_called(webhook, Operation::Update, &graph.objects[index], graph) {
                let configuration = graph.objects[configuration].name();
                let advice = "See whether the mutating webhook puts the finalizer back. If so, make it skip \
                    objects that have a deletionTimestamp. If not, check that what removes the finalizer is running:";
                self.steps.push(Rank::Cure.step(advice, self.kubectl.describe(&configuration)));
                let message = format!(
                    "{configuration} has the webhook {}, which sees a finalizer's removal and may undo it",
                    quoted(&webhook.name, 253)
                );
                holders.push(Holder { object: Some(configuration), ..Holder::new(message) });
            }
        }
        self.is_explained |= !holders.is_empty();
        holders
    }

    pub fn of_missing_job(&self, index: usize, finalizer: &Finalizer) -> Option<Holder> {
        let (graph, pod) = (self.graph, &self.graph.objects[index]);
        let is_gone = finalizer.name == JOB_TRACKING
            && graph.coverage.has(JOB, &pod.namespace)
            && graph.linked(index, JOB).next().is_none();
        is_gone.then(|| Holder::new("its Job is gone, so nothing is left to count the pod".into()))
    }

    /// What the object's controller says is wrong.
    pub fn of_own_conditions(&self, index: usize) -> Vec<Holder> {
        let troubles = self.graph.objects[index].conditions.iter().filter(|it| is_trouble(it));
        let holders = troubles.take(3).map(|Condition { r#type, status, reason, message }| {
            let texts = [reason, message].into_iter().flatten().filter(|it| !it.is_empty());
            let texts: String = texts.map(|text| format!(": {}", plain_words(text))).collect();
            let status = if status.is_empty() { "True" } else { status };
            let state = plain_words(&format!("{} is {status}", r#type));
            Holder::new(printable(&format!("its condition {state}{texts}"), 400))
        });
        holders.collect()
    }
}

fn is_trouble(Condition { r#type, status, .. }: &Condition) -> bool {
    let name = r#type.to_ascii_lowercase();
    match TROUBLE.iter().any(|word| name.contains(word)) {
        true => status != "False" || name.ends_with("deleted"),
        false => ["False", "Unknown"].contains(&status.as_str()),
    }
}

/// A controller's message can quote anything, so only its words, names and small numbers are kept.
fn plain_words(text: &str) -> String {
    let (mut words, mut may_be_secret) = (Vec::new(), false);
    for word in text.split_whitespace().take(60) {
        let bare = word.trim_matches(|c| "\"'`()[],.:;".contains(c));
        let is_name = bare.contains(['-', '/']) && !bare.contains(|c: char| c.is_ascii_uppercase());
        let is_plain = |part: &str| {
            let longest = match part.bytes().all(|c| c.is_ascii_alphabetic() || c == b'\'') {
                true => 30,
                false if !part.bytes().all(|c| c.is_ascii_alphanumeric()) => 0,
                false if is_name => 20,
                false => 3,
            };
            part.len() <= longest
        };
        let is_kept = !may_be_secret && bare.split(['-', '.', '/']).all(is_plain);
        // As a kind, `Secret` comes before a name.
        may_be_secret = (bare != "Secret" && BEFORE_SECRETS.contains(&&*bare.to_ascii_lowercase()))
            || (may_be_secret && bare == "is");
        words.push(if is_kept { word } else { "..." });
    }
    words.dedup();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::plain_words;

    #[test]
    fn a_message_keeps_its_names_and_loses_what_could_be_a_credential() {
        for (message, kept) in [
            ("cannot resolve Database \"milk-records\": not found", None),
            ("403: sg-0a1b2c3d is used by barn/db-1, see Secret \"creds\"", None),
            ("dial postgres://ann:hunter@db failed", Some("dial ... failed")),
            (
                "bad password: hunter, with s3cret and pw=x",
                Some("bad password: ... with ... and ..."),
            ),
        ] {
            assert_eq!(plain_words(message), kept.unwrap_or(message));
        }
    }
}
