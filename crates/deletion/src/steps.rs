//! What to do next, safest first.

use std::collections::{HashMap, HashSet};

use ownerrefs_model::report::NextStep;

use crate::kubectl::Command;

const TARGETS_PER_COMMAND: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rank {
    /// The step stops a tool that would undo a saving step.
    Stop,
    /// The step keeps what a later step would destroy.
    Save,
    /// The step says what no step can save, or what would be left behind.
    Warn,
    /// Other steps would be refused before this one.
    Unblock,
    /// A cure that undoes the deletion, and so loses nothing.
    Rescue,
    Cure,
    /// Another way than the cure.
    Instead,
    LastResort,
}

#[derive(Clone)]
pub struct Step {
    pub rank: Rank,
    pub message: String,
    pub command: Option<Command>,
    /// The object that goes in the background because of the step.
    pub deletes: Option<usize>,
    /// The outage or the controller that the step deals with, in words. Other deletions may wait for the same cause.
    pub frees: Option<String>,
}

impl Step {
    pub fn deleting(self, index: usize) -> Self {
        Self { deletes: Some(index), ..self }
    }

    pub fn freeing(self, cause: String) -> Self {
        Self { frees: Some(cause), ..self }
    }
}

impl Rank {
    pub fn step(self, message: impl Into<String>, command: Command) -> Step {
        Step { command: Some(command), ..self.say(message) }
    }

    pub fn say(self, message: impl Into<String>) -> Step {
        Step { rank: self, message: message.into(), command: None, deletes: None, frees: None }
    }
}

/// Says each piece of advice once, with as few commands as its objects need.
pub fn in_order(mut steps: Vec<Step>) -> Vec<NextStep> {
    steps.sort_by_key(|step| step.rank);
    let (mut seen, mut is_first) = (HashSet::new(), true);
    let distinct = steps.iter().filter(|step| seen.insert((&step.message, &step.command)));
    let next_steps = grouped(distinct, |step| &step.message).into_iter().map(|alike| {
        let commands = alike.iter().filter_map(|step| step.command.as_ref());
        let joined = grouped(commands, |command| (&command.before, &command.after));
        let lines =
            joined.iter().flat_map(|commands| commands.chunks(TARGETS_PER_COMMAND)).map(|chunk| {
                let targets: Vec<_> = chunk.iter().map(|command| &*command.target).collect();
                // kubectl takes `TYPE/NAME TYPE/NAME`, and `TYPE,TYPE`.
                let target = targets.join(if targets[0].contains('/') { " " } else { "," });
                Command { target, ..chunk[0].clone() }.to_string()
            });
        let label = match alike[0].rank {
            Rank::Stop | Rank::Save => "save first",
            Rank::Warn => "take care",
            Rank::Instead => "or",
            Rank::LastResort => "last resort",
            _ if std::mem::take(&mut is_first) => "next step",
            _ => "then",
        };
        NextStep {
            label,
            message: alike[0].message.clone(),
            commands: lines.collect(),
            last_resort: alike[0].rank == Rank::LastResort,
        }
    });
    next_steps.collect()
}

/// The items with equal keys, in the order of their first.
pub fn grouped<T, K: Eq + std::hash::Hash>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saving_comes_first_and_alike_commands_are_joined() {
        let get = |target: &str| Command {
            before: "get".into(),
            target: target.into(),
            after: String::new(),
        };
        let steps = [
            Rank::Cure.step("look", get("a/1")),
            Rank::Save.say("save"),
            Rank::Cure.step("look", get("a/2")),
            Rank::Stop.say("stop"),
        ];
        let printed = in_order(steps.into())
            .into_iter()
            .map(|it| format!("{} {}", it.message, it.commands.concat()));
        assert_eq!(Vec::from_iter(printed), ["stop ", "save ", "look get a/1 a/2"]);
    }
}
