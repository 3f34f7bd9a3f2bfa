//! Finds the packages that reconcile objects, and the kinds that we can follow all the way in each.

use std::collections::{BTreeSet, HashMap};

use ownerrefs_model::operator_source::Controller;

use crate::{
    code::{Code, Expr, PackageId},
    layout::is_known_library,
    reach::Reach,
    values::{Evaluator, Value},
};

/// A package that has none of these names is no controller. A generated client has none.
const MARKS: [&str; 9] = [
    "AddEventHandler",
    "AddEventHandlerWithResyncPeriod",
    "AddRateLimited",
    "NewControllerManagedBy",
    "NewIndexerInformer",
    "NewInformer",
    "Reconcile",
    "ReconcileKind",
    "Reconciler",
];
/// A dependency whose path has one of these words only prints or compares what it is given.
const HARMLESS: [&str; 6] = ["cmp", "errors", "json", "log", "yaml", "zap"];

pub fn find(code: &Code, reach: &Reach) -> Vec<Controller> {
    let handed_over = kinds_handed_over(code);
    let packages = code.packages.iter().enumerate().filter(|(_, package)| {
        !package.is_vendored
            && !package.is_test
            && MARKS.iter().any(|it| package.names.contains(*it))
    });
    let controllers = packages.map(|(index, package)| {
        let names = package.names.iter().map(|name| name.to_string());
        let names = names.filter(|name| !handed_over.contains(name)).collect();
        Controller { programs: reach.importers(PackageId(index)), names }
    });
    controllers.collect()
}

/// The kinds of the objects that are passed, with something else, to a dependency whose source is not
/// here. It may make them owners.
fn kinds_handed_over(code: &Code) -> BTreeSet<String> {
    let (mut by_variable, mut by_receiver) = (HashMap::new(), HashMap::new());
    for call in code.calls.iter().filter(|call| call.arguments.len() > 1) {
        let is_foreign = match code[call.callee] {
            Expr::Global(ref symbol) => is_unread_dependency(code, symbol.package),
            Expr::Field(receiver, _) if code.functions_called(&call.name).is_empty() => {
                let key =
                    if let Expr::Variable(it) = code[receiver] { Ok(it) } else { Err(receiver) };
                *by_receiver.entry(key).or_insert_with(|| {
                    let values = Evaluator::new(code).values(receiver);
                    values.iter().any(|value| has_unread_methods(code, value))
                })
            }
            _ => false,
        };
        for &argument in call.arguments.iter().filter(|_| is_foreign) {
            if let Expr::Variable(variable) = code[argument] {
                by_variable.entry(variable).or_insert(argument);
            }
        }
    }
    let kinds = by_variable.into_values().flat_map(|it| Evaluator::new(code).kinds_of(it));
    kinds.flatten().map(|kind| kind.name).collect()
}

/// Whether the value's type, or one that it embeds, comes from an unread dependency.
fn has_unread_methods(code: &Code, value: &Value) -> bool {
    let Value::Instance(symbol) = value else { return false };
    let embedded = code.embedded_fields(symbol).filter_map(|field| field.declared.as_ref());
    embedded.chain([symbol]).any(|it| is_unread_dependency(code, it.package))
}

fn is_unread_dependency(code: &Code, package: PackageId) -> bool {
    let path = &code[package].path;
    // The paths of the standard library have no host.
    code[package].is_external
        && path.split('/').next().is_some_and(|host| host.contains('.'))
        && !is_known_library(path)
        && !HARMLESS.iter().any(|word| path.contains(word))
}
