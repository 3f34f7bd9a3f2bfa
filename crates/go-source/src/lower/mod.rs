//! Reduces a syntax tree to [`Code`]. This file handles declarations.

mod expressions;
mod scopes;
mod statements;

use std::collections::HashMap;

use tree_sitter::Node;

use crate::{
    code::{
        Code, FLAG, Field, FileId, Function, FunctionId, Name, PackageId, Parameter, Position,
        Symbol, Type, Variable, VariableId,
    },
    packages::Packages,
};

/// Syntax that is nested deeper than this is skipped, so that no input can exhaust the stack.
const MAX_DEPTH: usize = 150;

struct Lowering<'a> {
    code: &'a mut Code,
    text: &'a str,
    file: FileId,
    package: PackageId,
    imports: HashMap<String, PackageId>,
    locals: scopes::Locals<'a>,
    /// The function that is being lowered, and then the closures in it.
    functions: Vec<FunctionId>,
    /// The package-level name that is being declared.
    declaration: Name,
    depth: usize,
    /// False once any syntax was skipped or not understood.
    is_whole: bool,
}

/// Adds a file to `code`. Returns whether all of it was understood.
pub fn file(code: &mut Code, packages: &mut Packages, id: FileId, text: &str, root: Node) -> bool {
    let mut lowering = Lowering {
        package: code[id].package,
        code,
        text,
        file: id,
        imports: HashMap::new(),
        locals: scopes::Locals::default(),
        functions: Vec::new(),
        declaration: "".into(),
        depth: 0,
        is_whole: !root.has_error(),
    };
    let marker = text.split_once("// +groupName=");
    if let Some(group) = marker.and_then(|(_, rest)| rest.lines().next()) {
        lowering.code[lowering.package].group = Some(group.trim().into());
    }
    for node in children(root) {
        match node.kind() {
            "import_declaration" => lowering.import(node, packages),
            "function_declaration" | "method_declaration" => lowering.function_declaration(node),
            "type_declaration" => {
                children(node).into_iter().for_each(|spec| lowering.type_declaration(spec));
            }
            _ => lowering.statement(node),
        }
    }
    lowering.is_whole
}

/// The named children, without comments.
fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

/// The field of an owner reference that a key of an unstructured map stands for.
fn field_of_map(key: &str) -> Option<&'static str> {
    match key.strip_prefix(['"', '`'])?.trim_end_matches(['"', '`']) {
        "apiVersion" => Some("APIVersion"),
        "blockOwnerDeletion" => Some(FLAG),
        "kind" => Some("Kind"),
        "uid" => Some("UID"),
        _ => None,
    }
}

impl<'a> Lowering<'a> {
    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn source_of(&self, node: Node, field: &str) -> &'a str {
        node.child_by_field_name(field).map_or("", |child| self.source(child))
    }

    fn position(&self, node: Node) -> Position {
        let (line, function) = (node.start_position().row + 1, self.functions.first().copied());
        Position { file: self.file, line, function }
    }

    /// Runs `lower` one level down, unless that is too deep.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == MAX_DEPTH {
            self.is_whole = false;
            return None;
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        Some(lowered)
    }

    /// Interns `name`. If it is exported, this also records that the package mentions it.
    fn intern(&mut self, name: &str) -> Name {
        let names = &mut self.code[self.package].names;
        names.get(name).cloned().unwrap_or_else(|| {
            let name = Name::from(name);
            if name.starts_with(char::is_uppercase) {
                names.insert(name.clone());
            }
            name
        })
    }

    /// Returns a package-level name, and records that the current declaration uses it.
    fn symbol(&mut self, package: PackageId, name: &str) -> Symbol {
        let symbol = Symbol { package, name: self.intern(name) };
        if !self.code[package].is_external {
            let uses = self.code[self.package].uses.entry(self.declaration.clone());
            uses.or_default().insert(symbol.clone());
        }
        symbol
    }

    /// Starts the declaration of a package-level name.
    fn declare(&mut self, name: &str) -> Symbol {
        self.declaration = self.intern(name);
        Symbol { package: self.package, name: self.declaration.clone() }
    }

    fn import(&mut self, node: Node, packages: &mut Packages) {
        if node.kind() != "import_spec" {
            return children(node).into_iter().for_each(|child| self.import(child, packages));
        }
        let path = self.source_of(node, "path").trim_matches(['"', '`']);
        let package = packages.import(self.code, path);
        self.code[self.package].imports.insert(package);
        let alias = self.source_of(node, "name");
        if !alias.is_empty() {
            self.code[package].aliases.insert(alias.into());
            self.imports.insert(alias.into(), package);
            return;
        }
        // A package is named after its folder. For `yaml/v3`, that may be either `v3` or `yaml`.
        let mut segments = path.rsplit('/');
        let last = segments.next().unwrap_or_default();
        let is_major = last.strip_prefix('v').is_some_and(|rest| rest.parse::<u8>().is_ok());
        self.imports.insert(last.replace('-', ""), package);
        if let Some(above) = segments.next().filter(|_| is_major) {
            self.imports.entry(above.replace('-', "")).or_insert(package);
        }
    }

    /// The named type that is left once pointers, slices and maps are erased.
    fn named_type(&mut self, mut node: Node) -> Option<Symbol> {
        loop {
            node = match node.kind() {
                "type_identifier" | "identifier" => {
                    return Some(self.symbol(self.package, self.source(node)));
                }
                "qualified_type" => {
                    let package = *self.imports.get(self.source_of(node, "package"))?;
                    return Some(self.symbol(package, self.source_of(node, "name")));
                }
                "pointer_type" | "parenthesized_type" => node.named_child(0)?,
                "generic_type" => node.child_by_field_name("type")?,
                "map_type" | "channel_type" => node.child_by_field_name("value")?,
                _ => node.child_by_field_name("element")?,
            };
        }
    }

    fn type_of(&mut self, node: Node) -> Option<Symbol> {
        self.named_type(node.child_by_field_name("type")?)
    }

    fn type_declaration(&mut self, spec: Node) {
        let symbol = self.declare(self.source_of(spec, "name"));
        let Some(body) = spec.child_by_field_name("type") else { return };
        let declared = match body.kind() {
            "struct_type" => {
                let list = children(body).into_iter().flat_map(children);
                Type::Struct(list.flat_map(|field| self.struct_fields(field)).collect())
            }
            "interface_type" => {
                for method in children(body).into_iter().filter(|m| m.kind() == "method_elem") {
                    self.function(method, self.source_of(method, "name"), Some(symbol.clone()));
                }
                Type::Other
            }
            _ => self.named_type(body).map_or(Type::Other, Type::Alias),
        };
        self.code.types.insert(symbol, declared);
    }

    fn struct_fields(&mut self, node: Node) -> Vec<Field> {
        let declared = self.type_of(node);
        let mut names: Vec<_> =
            fields(node, "name").into_iter().map(|name| self.source(name).into()).collect();
        let is_embedded = names.is_empty();
        if is_embedded {
            names.extend(declared.as_ref().map(|symbol| symbol.name.clone()));
        }
        let is_pointer = self.source(node).starts_with('*');
        let is_input = node.child_by_field_name("tag").is_some()
            && declared.as_ref().is_some_and(|it| &*it.name == "bool");
        let field =
            |name| Field { name, declared: declared.clone(), is_embedded, is_pointer, is_input };
        names.into_iter().map(field).collect()
    }

    fn function_declaration(&mut self, node: Node) {
        let name = self.source_of(node, "name");
        let receiver = node.child_by_field_name("receiver").and_then(|list| children(list).pop());
        self.declare(name);
        let declared = receiver.and_then(|receiver| self.type_of(receiver));
        if let (Some(receiver), Some(declared)) = (receiver, &declared) {
            self.declaration = declared.name.clone();
            let variable = Variable { declared: Some(declared.clone()), ..Variable::default() };
            self.local(self.source_of(receiver, "name"), variable);
        }
        self.function(node, name, declared);
        self.locals.leave(0);
    }

    /// Lowers a function, a method or a closure. A closure has an empty `name`.
    fn function(&mut self, node: Node, name: &str, receiver: Option<Symbol>) -> FunctionId {
        let symbol = Symbol { package: self.package, name: name.into() };
        let listed = node.child_by_field_name("parameters");
        let last = listed.and_then(|list| children(list).pop());
        let is_variadic = last.is_some_and(|it| it.kind() == "variadic_parameter_declaration");
        let parameters = listed.map(|list| self.parameters(list)).unwrap_or_default();
        let (arity, results) = (parameters.len(), Vec::new());
        let id = self.code.add(Function { symbol, receiver, arity, is_variadic, results });
        if !name.is_empty() {
            self.code.functions_named.entry(name.into()).or_default().push(id);
        }
        let outer = self.locals.enter();
        for (index, (name, declared)) in parameters.into_iter().enumerate() {
            let parameter = Some(Parameter { function: id, index });
            self.local(name, Variable { declared, parameter, assigned: Vec::new() });
        }
        let results = match node.child_by_field_name("result") {
            Some(list) if list.kind() == "parameter_list" => self.parameters(list),
            Some(single) => vec![("", self.named_type(single))],
            None => Vec::new(),
        };
        for (name, declared) in results {
            let result = self.local(name, Variable { declared, ..Variable::default() });
            self.code[id].results.push(result);
        }
        self.functions.push(id);
        if let Some(body) = node.child_by_field_name("body") {
            self.statement(body);
        }
        self.functions.pop();
        self.locals.leave(outer);
        id
    }

    /// The name, which may be empty, and the type of each parameter.
    fn parameters(&mut self, list: Node) -> Vec<(&'a str, Option<Symbol>)> {
        let mut parameters = Vec::new();
        for declaration in children(list) {
            let (names, declared) = (fields(declaration, "name"), self.type_of(declaration));
            if names.is_empty() {
                parameters.push(("", declared.clone()));
            }
            parameters.extend(names.into_iter().map(|name| (self.source(name), declared.clone())));
        }
        parameters
    }

    fn local(&mut self, name: &'a str, variable: Variable) -> VariableId {
        let id = self.code.add(variable);
        self.locals.declare(name, id);
        id
    }

    /// A package-level variable. It may be assigned to before the file that declares it is read.
    fn global(&mut self, symbol: Symbol) -> VariableId {
        let id = self.code.globals.get(&symbol).copied();
        let id = id.unwrap_or_else(|| self.code.add(Variable::default()));
        self.code.globals.insert(symbol, id);
        id
    }
}
