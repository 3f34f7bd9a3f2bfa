//! Works out which Kubernetes kind a value identifies.

use std::collections::BTreeSet;

use owner_references_policy::kinds::split_api_version;
use ownerrefs_model::operator_source::SourceKind;

use super::{Evaluator, Group, MAX_EMBEDDING, Value, Values};
use crate::code::{Expr, ExprId, Name, PackageId, Symbol};

/// The kinds that something may have. `None` is among them if it may have one that is unknown.
pub type PossibleKinds = BTreeSet<Option<SourceKind>>;

/// The packages of k8s.io/api whose API group is not `<package>.k8s.io`.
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
    pub fn kinds_of(&mut self, expression: ExprId) -> PossibleKinds {
        let values = self.values(expression);
        self.kinds(&values)
    }

    pub fn kinds(&mut self, values: &Values) -> PossibleKinds {
        self.kinds_at_depth(values, 0)
    }

    fn kinds_at_depth(&mut self, values: &Values, depth: usize) -> PossibleKinds {
        let (code, mut kinds) = (self.code, PossibleKinds::new());
        for value in values {
            let inner = match value {
                Value::Nil => continue,
                Value::Instance(symbol) if code.is_object(symbol) => {
                    let group = self.group_of_package(symbol.package);
                    kinds.insert(Some(self.kind(&symbol.name, &group)));
                    continue;
                }
                Value::Kind(name, group) => {
                    kinds.insert(Some(self.kind(name, group)));
                    continue;
                }
                // A struct has the kind of the object, or of the metadata, that it embeds.
                Value::Instance(symbol) if depth < MAX_EMBEDDING => {
                    let embedded = code.embedded_fields(symbol);
                    embedded.flat_map(|field| self.declared_field(symbol, field)).collect()
                }
                Value::Literal(_) if depth < MAX_EMBEDDING => {
                    let mut groups = self.field(value, "APIVersion");
                    groups.extend(self.groups_in(value));
                    let names = self.field(value, "Kind");
                    self.qualified(&names, &groups)
                }
                _ => Values::new(),
            };
            match self.kinds_at_depth(&inner, depth + 1) {
                found if found.is_empty() => kinds.extend([None]),
                found => kinds.extend(found),
            }
        }
        kinds
    }

    /// The `Group` of a literal, as an `apiVersion`. A `Version` alone means the core group.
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

    /// Turns names of kinds into kinds. They get a group only if all `api_versions` agree on it.
    pub(super) fn qualified(&mut self, names: &Values, api_versions: &Values) -> Values {
        let found: BTreeSet<_> = api_versions.iter().map(|value| self.group(value)).collect();
        let group = found.first().filter(|_| found.len() == 1).cloned().unwrap_or_default();
        let qualify = |name: &Value| match name {
            Value::Text(name) if !name.is_empty() => Value::Kind(name.clone(), group.clone()),
            Value::Text(_) => Value::Nil,
            // By convention, `ThingKind` is "Thing".
            Value::External(Symbol { package, name }) => {
                let kind = name.strip_suffix("Kind").or(name.strip_prefix("Kind"));
                kind.filter(|kind| !kind.is_empty()).map_or(Value::Unknown, |kind| {
                    Value::Kind(kind.into(), Group { package: Some(*package), ..group.clone() })
                })
            }
            other => other.clone(),
        };
        names.iter().map(qualify).collect()
    }

    /// The group of an `apiVersion` or a GroupVersion.
    fn group(&mut self, value: &Value) -> Group {
        match value {
            Value::Text(text) => {
                Group { name: split_api_version(text).map(|it| it.0.into()), package: None }
            }
            Value::Kind(_, group) => group.clone(),
            Value::Instance(it) | Value::External(it) => self.group_of_package(it.package),
            Value::Literal(_) => match Vec::from_iter(self.groups_in(value)).as_slice() {
                [only @ (Value::Text(_) | Value::External(_))] => self.group(only),
                _ => Group::default(),
            },
            _ => Group::default(),
        }
    }

    fn group_of_package(&mut self, id: PackageId) -> Group {
        let package = &self.code[id];
        let built_in =
            ["k8s.io/api/", "k8s.io/client-go/listers/", "k8s.io/client-go/kubernetes/typed/"]
                .iter()
                .find_map(|root| package.path.strip_prefix(root)?.split('/').next());
        if let Some(name) = built_in {
            let irregular = IRREGULAR_GROUPS.iter().find(|(package, _)| *package == name);
            let name = irregular.map_or(format!("{name}.k8s.io").into(), |(_, it)| (*it).into());
            return Group { name: Some(name), package: Some(id) };
        }
        // Prefer the group that is registered in the scheme, since a `+groupName` may be stale.
        let registered = ["SchemeGroupVersion", "GroupVersion"].iter().find_map(|name| {
            let variable = *self.code.globals.get(&Symbol { package: id, name: (*name).into() })?;
            let literal = self.variable(variable).pop_first()?;
            match self.field(&literal, "Group").pop_first()? {
                Value::Text(group) => Some(group),
                _ => None,
            }
        });
        Group { name: registered.or(package.group.as_deref().map(Name::from)), package: Some(id) }
    }

    fn kind(&self, name: &str, group: &Group) -> SourceKind {
        let package =
            group.package.filter(|_| group.name.is_none()).map(|package| &self.code[package]);
        let spellings = package.into_iter().flat_map(|it| it.aliases.iter().chain([&it.path]));
        let words = spellings.flat_map(|spelling| spelling.split(['/', '.']));
        SourceKind {
            name: name.strip_suffix("ApplyConfiguration").unwrap_or(name).into(),
            group: group.name.as_deref().map(String::from),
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
            is_typed.then(|| Value::Kind(kind.into(), self.group_of_package(*package)))
        });
        by_type.or_else(|| {
            let Expr::Call(call, _) = code[client] else { return None };
            let plural = &code[call].name;
            // If the source declares that method, its result type is followed instead.
            let is_generated = plural.ends_with('s') && code.functions_called(plural).is_empty();
            is_generated.then(|| Value::Kind(plural.clone(), Group::default()))
        })
    }
}
