//! Finds the objects that references are stored in, by following each `OwnerReferences` list back.

use std::collections::BTreeMap;

use ownerrefs_model::operator_source::SourceKind;

use crate::{
    code::{Code, ExprId, Position},
    values::{Evaluator, PossibleKinds, Value},
};

#[derive(Default)]
pub struct Dependents {
    /// The kinds of the objects that each reference is stored in.
    pub by_reference: BTreeMap<Value, PossibleKinds>,
    pub transfers: Vec<Transfer>,
}

/// A place where an object is given the references of an object of another kind.
pub struct Transfer {
    pub position: Position,
    from: SourceKind,
    pub to: SourceKind,
}

impl Transfer {
    /// A kind that came from a typed client is in the plural, and has no group.
    pub fn is_from(&self, kind: &SourceKind) -> bool {
        self.from == *kind
            || (self.from.group.is_none() && self.from.name.strip_suffix('s') == Some(&kind.name))
    }
}

impl Dependents {
    pub fn find(code: &Code) -> Self {
        let mut dependents = Self::default();
        let object_by_metadata: BTreeMap<_, _> =
            code.writes_to("ObjectMeta").iter().map(|write| (write.value, write.target)).collect();
        for write in code.writes_to("OwnerReferences") {
            let object = object_by_metadata.get(&write.target).unwrap_or(&write.target);
            dependents.add(code, *object, write.value, write.position);
        }
        for &call in code.calls_of("SetOwnerReferences") {
            if let (Some(object), Some(list)) = (code.receiver(call), code[call].arguments.first())
            {
                dependents.add(code, object, *list, code[call].position);
            }
        }
        dependents
    }

    fn add(&mut self, code: &Code, object: ExprId, references: ExprId, position: Position) {
        let kinds = Evaluator::new(code).kinds_of(object);
        let mut evaluator = Evaluator::new(code);
        for reference in evaluator.values(references) {
            let Value::ReferencesOf(original) = reference else {
                self.by_reference.entry(reference).or_default().extend(kinds.iter().cloned());
                continue;
            };
            let from = evaluator.kinds(&[*original].into()).pop_first().flatten();
            // Code that handles several kinds is updating an object, so the kind does not change.
            let to = kinds.first().filter(|_| kinds.len() == 1).cloned().flatten();
            let transfer = from.zip(to).map(|(from, to)| Transfer { position, from, to });
            self.transfers.extend(transfer.filter(|it| !it.is_from(&it.to)));
        }
    }
}
