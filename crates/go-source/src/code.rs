//! A Go program, reduced to what is needed to follow a value through it.
//!
//! Pointers, slices and maps are erased: `[]*Pod` is `Pod`, and `&pods[0]` is `pods`.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::{Index, IndexMut},
    path::PathBuf,
    rc::Rc,
};

use ownerrefs_model::manifest::Location;

pub type Name = Rc<str>;

pub const FLAG: &str = "BlockOwnerDeletion";
/// These library functions return a reference that blocks.
pub const CONTROLLER_REFS: [&str; 2] = ["NewControllerRef", "AsController"];

/// Declares an id type for each list in [`Code`], so that `code[id]` and `code.add(item)` work.
macro_rules! ids {
    ($($id:ident in $list:ident: $item:ty;)*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub usize);

        impl Index<$id> for Code {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0]
            }
        }

        impl IndexMut<$id> for Code {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$list[id.0]
            }
        }

        impl Item for $item {
            type Id = $id;
            fn add_to(self, code: &mut Code) -> $id {
                code.$list.push(self);
                $id(code.$list.len() - 1)
            }
        }
    )*};
}

ids! {
    PackageId in packages: Package;
    FileId in files: File;
    FunctionId in functions: Function;
    VariableId in variables: Variable;
    ExprId in expressions: Expr;
    CallId in calls: Call;
    LiteralId in literals: Literal;
}

/// Something that [`Code`] keeps a list of.
pub trait Item {
    type Id;
    fn add_to(self, code: &mut Code) -> Self::Id;
}

/// Every package that was loaded.
#[derive(Default)]
pub struct Code {
    pub packages: Vec<Package>,
    pub files: Vec<File>,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub expressions: Vec<Expr>,
    pub calls: Vec<Call>,
    pub literals: Vec<Literal>,
    pub types: HashMap<Symbol, Type>,
    pub globals: HashMap<Symbol, VariableId>,
    /// Functions and methods, including those of interfaces, by their unqualified name.
    pub functions_named: HashMap<Name, Vec<FunctionId>>,
    /// Calls, by the unqualified name of what they call.
    pub calls_named: HashMap<Name, Vec<CallId>>,
    /// Assignments to fields, and the keyed fields of literals, by the field's name.
    pub writes: HashMap<Name, Vec<Write>>,
    /// Where a reference may be made in a way that cannot be followed: a function that makes them is
    /// used as a value, or a string names the field.
    pub indirect_uses: Vec<Position>,
}

/// A package-level name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol {
    pub package: PackageId,
    pub name: Name,
}

#[derive(Default)]
pub struct Package {
    /// The import path, or the folder if there is no module.
    pub path: String,
    /// Whether its source is not in the folder at all.
    pub is_external: bool,
    /// Whether its source was parsed.
    pub is_loaded: bool,
    pub is_vendored: bool,
    pub is_test: bool,
    pub imports: BTreeSet<PackageId>,
    /// The names that other files import it under.
    pub aliases: BTreeSet<String>,
    /// The API group that a `+groupName` marker gives it.
    pub group: Option<String>,
    /// The exported names that it declares or uses.
    pub names: HashSet<Name>,
    /// The symbols that each of its declarations uses. A method counts as part of its type.
    pub uses: HashMap<Name, HashSet<Symbol>>,
}

pub struct File {
    pub path: PathBuf,
    pub package: PackageId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub file: FileId,
    pub line: usize,
    /// The enclosing top-level function, even if the position is inside a closure.
    pub function: Option<FunctionId>,
}

pub enum Type {
    Struct(Vec<Field>),
    /// `type A = B`, or `type A B`.
    Alias(Symbol),
    Other,
}

pub struct Field {
    /// The name of its type, if it is embedded.
    pub name: Name,
    pub declared: Option<Symbol>,
    pub is_embedded: bool,
    pub is_pointer: bool,
    /// Whether it is a `bool` with a tag, which a decoder may set from a file or an object.
    pub is_input: bool,
}

pub struct Function {
    pub symbol: Symbol,
    pub receiver: Option<Symbol>,
    /// How many parameters it has.
    pub arity: usize,
    pub is_variadic: bool,
    /// A variable for each result. Every `return` assigns to them.
    pub results: Vec<VariableId>,
}

#[derive(Default)]
pub struct Variable {
    pub declared: Option<Symbol>,
    pub parameter: Option<Parameter>,
    pub assigned: Vec<ExprId>,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub function: FunctionId,
    pub index: usize,
}

pub enum Expr {
    Text(Name),
    Bool(bool),
    Nil,
    Global(Symbol),
    Variable(VariableId),
    Field(ExprId, Name),
    /// The result of a call that has this index.
    Call(CallId, usize),
    Literal(LiteralId),
    /// The elements of a slice or map, or the arguments of `append`.
    AnyOf(Vec<ExprId>),
    Concat(ExprId, ExprId),
    /// A value that is known to have a type: `x.(T)`, or `new(T)` with no `x`.
    Typed(Symbol, Option<ExprId>),
    Closure(FunctionId),
    Unknown,
}

pub struct Call {
    pub callee: ExprId,
    /// The unqualified name of the function or method. Empty if it has none.
    pub name: Name,
    pub arguments: Vec<ExprId>,
    /// The first explicit type argument.
    pub type_argument: Option<Symbol>,
    pub position: Position,
}

/// A struct literal.
pub struct Literal {
    pub declared: Symbol,
    pub fields: Vec<(Name, ExprId)>,
    pub position: Position,
}

/// `target.field = value`.
pub struct Write {
    pub target: ExprId,
    pub value: ExprId,
    pub position: Position,
    /// False for a field of a literal.
    pub is_assignment: bool,
}

impl Code {
    pub fn add<T: Item>(&mut self, item: T) -> T::Id {
        item.add_to(self)
    }

    pub fn calls_of(&self, name: &str) -> &[CallId] {
        self.calls_named.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn writes_to(&self, field: &str) -> &[Write] {
        self.writes.get(field).map_or(&[], Vec::as_slice)
    }

    pub fn functions_called(&self, name: &str) -> &[FunctionId] {
        self.functions_named.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn place(&self, position: Position) -> Location {
        Location::new(&self[position.file].path, position.line)
    }

    pub fn package_at(&self, position: Position) -> PackageId {
        self[position.file].package
    }

    /// What a method is called on. `None` for a call of a function.
    pub fn receiver(&self, call: CallId) -> Option<ExprId> {
        match self[self[call].callee] {
            Expr::Field(receiver, _) => Some(receiver),
            _ => None,
        }
    }

    /// The top-level function that a call names, whether or not its package was loaded.
    pub fn named_function(&self, call: CallId) -> Option<&Symbol> {
        match &self[self[call].callee] {
            Expr::Global(symbol) => Some(symbol),
            _ => None,
        }
    }

    /// Whether a call is to apimachinery's `NewControllerRef`, or to crossplane-runtime's equivalent.
    /// A project's own function of such a name has source, and is followed like any other.
    pub fn is_new_controller_ref(&self, call: CallId) -> bool {
        self.named_function(call)
            .is_some_and(|it| CONTROLLER_REFS.contains(&&*it.name) && !self[it.package].is_loaded)
    }

    /// The fields of a struct whose declaration was loaded.
    pub fn fields(&self, symbol: &Symbol) -> Option<&[Field]> {
        match self.types.get(symbol)? {
            Type::Struct(fields) => Some(fields),
            _ => None,
        }
    }

    pub fn embedded_fields(&self, symbol: &Symbol) -> impl Iterator<Item = &Field> + use<'_> {
        self.fields(symbol).into_iter().flatten().filter(|field| field.is_embedded)
    }

    /// Whether a type is a Kubernetes object. A type that was not loaded is assumed to be one.
    pub fn is_object(&self, symbol: &Symbol) -> bool {
        let Some(fields) = self.fields(symbol) else { return true };
        let has = |name| fields.iter().any(|field| &*field.name == name && !field.is_pointer);
        has("TypeMeta") && has("ObjectMeta")
    }
}

impl Function {
    pub fn takes(&self, arguments: usize) -> bool {
        arguments == self.arity || (self.is_variadic && arguments + 1 >= self.arity)
    }
}

impl Literal {
    pub fn field(&self, name: &str) -> Option<ExprId> {
        self.fields.iter().find(|(key, _)| &**key == name).map(|(_, value)| *value)
    }
}
