//! Follows every list of references that is stored in an object back to its entries.

use std::collections::BTreeMap;

use super::{Kinds, kinds_of};
use crate::{
    Kind,
    code::{Code, Position},
    values::{Evaluator, Value},
};

#[derive(Default)]
pub struct Holders {
    /// The objects that each reference is put into.
    pub by_reference: BTreeMap<Value, Kinds>,
    pub copies: Vec<Transfer>,
}

/// Where an object is given the references of one of another kind.
pub struct Transfer {
    pub position: Position,
    from: Kind,
    pub to: Kind,
}

impl Transfer {
    /// A typed client names its kind in the plural.
    pub fn is_from(&self, kind: &Kind) -> bool {
        self.from == *kind
            || (self.from.group.is_none() && self.from.name.strip_suffix('s') == Some(&kind.name))
    }
}

impl Holders {
    pub fn find(code: &Code) -> Self {
        let metadata_of: BTreeMap<_, _> =
            code.writes_to("ObjectMeta").iter().map(|write| (write.value, write.target)).collect();
        let written = code.writes_to("OwnerReferences").iter().map(|write| {
            (
                metadata_of.get(&write.target).copied().unwrap_or(write.target),
                write.value,
                write.position,
            )
        });
        let set = code.calls_of("SetOwnerReferences").iter().filter_map(|call| {
            Some((code.receiver(*call)?, *code[*call].arguments.first()?, code[*call].position))
        });
        let mut holders = Self::default();
        for (holder, list, position) in written.chain(set) {
            let (kinds, mut evaluator) =
                (kinds_of(&mut Evaluator::new(code, &[]), holder), Evaluator::new(code, &[]));
            for reference in evaluator.values(list) {
                if let Value::ReferencesOf(object) = reference {
                    // Code that serves many kinds copies each object's references to its own next version.
                    let from = evaluator.kinds(&[*object].into()).pop_first().flatten();
                    let to = kinds.first().filter(|_| kinds.len() == 1).cloned().flatten();
                    let transfer = from.zip(to).map(|(from, to)| Transfer { position, from, to });
                    holders.copies.extend(transfer.filter(|it| !it.is_from(&it.to)));
                } else {
                    holders
                        .by_reference
                        .entry(reference)
                        .or_default()
                        .extend(kinds.iter().cloned());
                }
            }
        }
        holders
    }
}
