//! The local variables that are in scope.

use std::collections::HashMap;

use crate::code::VariableId;

#[derive(Default)]
pub struct Locals<'a> {
    innermost: HashMap<&'a str, VariableId>,
    /// Each declaration in order, with the variable that it hides.
    declared: Vec<(&'a str, Option<VariableId>)>,
}

impl<'a> Locals<'a> {
    pub fn declare(&mut self, name: &'a str, variable: VariableId) {
        self.declared.push((name, self.innermost.insert(name, variable)));
    }

    pub fn get(&self, name: &str) -> Option<VariableId> {
        self.innermost.get(name).copied()
    }

    /// Starts a scope, and returns what [`Self::leave`] takes to end it.
    pub fn enter(&self) -> usize {
        self.declared.len()
    }

    pub fn leave(&mut self, scope: usize) {
        for (name, hidden) in self.declared.drain(scope..).rev() {
            match hidden {
                Some(variable) => self.innermost.insert(name, variable),
                None => self.innermost.remove(name),
            };
        }
    }
}
