//! From values to Kubernetes' kinds.

use std::collections::BTreeSet;

use owner_references_policy::kinds::split_api_version;

use super::{Evaluator, Value, Values};
use crate::{
    Kind,
    code::{Expr, ExprId, Name, PackageId, Symbol, Type},
};

/// The packages of k8s.io/api that are not named as `<package>.k8s.io`.
const IRREGULAR_GROUPS: [(&str, &str); 8] = [
    ("apps", "apps"),
    ("autoscaling", "autoscaling"),
    ("batch", "batch"),
    ("core", ""),
    ("extensions", "extensions"),
    ("flowcontrol", "flowcontrol.apiserver.k8s.io"),
    ("policy", "policy"),
    ("rbac", "rbac.authorization.k8s.io"),
];

impl Evaluator<'_> {
    /// The kinds that the values stand for. `None` is among them if any value tells no kind.
    pub fn kinds(&mut self, values: &Values) -> BTreeSet<Option<Kind>> {
        self.kinds_within(values, 3)
    }

    fn kinds_within(&mut self, values: &Values, wrappers: usize) -> BTreeSet<Option<Kind>> {
        let mut kinds = BTreeSet::new();
        for value in values {
            let inner = match value {
                Value::Nil => continue,
                Value::Instance(symbol) if self.is_object(symbol) => {
                    let group = self.group_of_package(symbol.package);
                    kinds.insert(Some(self.kind(&symbol.name, group, Some(symbol.package))));
                    continue;
                }
                Value::Kind(name, group, package) => {
                    kinds.insert(Some(self.kind(name, group.clone(), *package)));
                    continue;
                }
                Value::Instance(symbol) if wrappers > 0 => self.wrapped_by(symbol),
                Value::Literal(_) if wrappers > 0 => {
                    let mut groups = self.field(value, "APIVersion");
                    groups.extend(self.groups_in(value));
                    let names = self.field(value, "Kind");
                    self.qualified(&names, &groups)
                }
                _ => Values::new(),
            };
            match self.kinds_within(&inner, wrappers.saturating_sub(1)) {
                found if found.is_empty() => kinds.extend([None]),
                found => kinds.extend(found),
            }
        }
        kinds
    }

    /// The objects that a struct stands for by embedding them, or their metadata.
    fn wrapped_by(&mut self, symbol: &Symbol) -> Values {
        let Some(Type::Struct(fields)) = self.code.types.get(symbol) else { return Values::new() };
        let embedded = fields.iter().filter(|field| field.is_embedded);
        embedded.flat_map(|field| self.declared_field(symbol, field)).collect()
    }

    /// The `Group` of a literal, spelt as an `apiVersion`. An absent one is the core group.
    fn groups_in(&mut self, literal: &Value) -> Values {
        let mut groups = self.field(literal, "Group");
        if groups.is_empty() && !self.field(literal, "Version").is_empty() {
            groups.insert(Value::Text("".into()));
        }
        let as_api_version = |group| match group {
            Value::Text(group) => Value::Text(format!("{group}/v1").into()),
            other => other,
        };
        groups.into_iter().map(as_api_version).collect()
    }

    /// Gives each name of a kind the group that `api_versions` agree on.
    pub(super) fn qualified(&mut self, names: &Values, api_versions: &Values) -> Values {
        let found: BTreeSet<_> = api_versions.iter().map(|value| self.group(value)).collect();
        let (group, package) =
            found.first().filter(|_| found.len() == 1).cloned().unwrap_or_default();
        let qualify = |name: &Value| match name {
            Value::Text(name) if !name.is_empty() => {
                Value::Kind(name.clone(), group.clone(), package)
            }
            Value::Text(_) => Value::Nil,
            // By convention, `ThingKind` is "Thing".
            Value::External(Symbol { package, name }) => {
                let kind = name.strip_suffix("Kind").or(name.strip_prefix("Kind"));
                kind.filter(|kind| !kind.is_empty()).map_or(Value::Unknown, |kind| {
                    Value::Kind(kind.into(), group.clone(), Some(*package))
                })
            }
            other => other.clone(),
        };
        names.iter().map(qualify).collect()
    }

    /// The group of an `apiVersion` or a GroupVersion, and the package that hints at it.
    fn group(&mut self, value: &Value) -> (Option<Name>, Option<PackageId>) {
        match value {
            Value::Text(text) => (split_api_version(text).map(|(group, _)| group.into()), None),
            Value::Kind(_, group, package) => (group.clone(), *package),
            Value::Instance(Symbol { package, .. }) | Value::External(Symbol { package, .. }) => {
                (self.group_of_package(*package), Some(*package))
            }
            Value::Literal(_) => match Vec::from_iter(self.groups_in(value)).as_slice() {
                [only @ (Value::Text(_) | Value::External(_))] => self.group(only),
                _ => (None, None),
            },
            _ => (None, None),
        }
    }

    fn group_of_package(&mut self, id: PackageId) -> Option<Name> {
        let package = &self.code[id];
        let built_in =
            ["k8s.io/api/", "k8s.io/client-go/listers/", "k8s.io/client-go/kubernetes/typed/"]
                .iter()
                .find_map(|root| package.path.strip_prefix(root)?.split('/').next());
        if let Some(name) = built_in {
            let irregular = IRREGULAR_GROUPS.iter().find(|(package, _)| *package == name);
            return Some(irregular.map_or(format!("{name}.k8s.io").into(), |it| it.1.into()));
        }
        // The scheme is what counts at run time. A marker may be stale.
        let registered = ["SchemeGroupVersion", "GroupVersion"].iter().find_map(|name| {
            let variable = *self.code.globals.get(&Symbol { package: id, name: (*name).into() })?;
            let literal = self.variable(variable).pop_first()?;
            match self.field(&literal, "Group").pop_first()? {
                Value::Text(group) => Some(group),
                _ => None,
            }
        });
        registered.or(package.group.as_deref().map(Name::from))
    }

    fn kind(&self, name: &str, group: Option<Name>, package: Option<PackageId>) -> Kind {
        let package = package.filter(|_| group.is_none()).map(|package| &self.code[package]);
        let spellings = package.into_iter().flat_map(|it| it.aliases.iter().chain([&it.path]));
        let words = spellings.flat_map(|spelling| spelling.split(['/', '.']));
        Kind {
            name: name.strip_suffix("ApplyConfiguration").unwrap_or(name).into(),
            group: group.map(|group| group.to_string()),
            hints: words.map(str::to_ascii_lowercase).collect(),
        }
    }

    /// The kind that a typed client or a lister serves: `AppsV1().Deployments(ns)`, or a `PodLister`.
    pub(super) fn served_by(&mut self, client: ExprId, values: &Values) -> Option<Value> {
        let code = self.code;
        let by_type = values.iter().find_map(|value| {
            let Value::Instance(Symbol { package, name }) = value else { return None };
            let suffixes = ["NamespaceLister", "Lister", "Interface"];
            let kind = suffixes.iter().find_map(|suffix| name.strip_suffix(suffix))?;
            let is_typed = !kind.is_empty() && !code[*package].is_loaded;
            is_typed
                .then(|| Value::Kind(kind.into(), self.group_of_package(*package), Some(*package)))
        });
        by_type.or_else(|| {
            let Expr::Call(call, _) = code[client] else { return None };
            let plural = &code[call].name;
            // A generated client that was loaded declares what it returns.
            let is_generated = plural.ends_with('s') && code.functions_called(plural).is_empty();
            is_generated.then(|| Value::Kind(plural.clone(), None, None))
        })
    }
}
