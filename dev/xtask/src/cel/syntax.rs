//! What the linker needs to know of CEL's syntax.

use anyhow::{Result, anyhow};
use cel_core::{
    BinaryOp, Expr, SpannedExpr,
    parser::{ParseOptions, parse_with_options},
};

/// Macros such as `exists` stay calls, so that each node of the tree stands for a piece of the text.
pub fn parse(cel: &str) -> Result<SpannedExpr> {
    parse_with_options(cel, ParseOptions::without_macros()).into_result().map_err(|errors| {
        let causes: Vec<_> = errors.iter().map(ToString::to_string).collect();
        anyhow!("not valid CEL ({}): {cel}", causes.join("; "))
    })
}

/// How tightly an expression holds together, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Precedence {
    Conditional,
    Or,
    And,
    Relation,
    Sum,
    Product,
    Unary,
    Member,
}

impl Precedence {
    pub fn of(node: &Expr) -> Self {
        match node {
            Expr::Ternary { .. } => Self::Conditional,
            Expr::Binary { op: BinaryOp::Or, .. } => Self::Or,
            Expr::Binary { op: BinaryOp::And, .. } => Self::And,
            Expr::Binary { op: BinaryOp::Add | BinaryOp::Sub, .. } => Self::Sum,
            Expr::Binary { op: BinaryOp::Mul | BinaryOp::Div | BinaryOp::Mod, .. } => Self::Product,
            Expr::Binary { .. } => Self::Relation,
            Expr::Unary { .. } => Self::Unary,
            _ => Self::Member,
        }
    }

    /// Whether such an expression needs brackets in a `place` that takes this precedence or a tighter one.
    /// Readers expect brackets around an `&&` inside an `||`, although CEL does not.
    pub fn needs_brackets_in(self, place: Self) -> bool {
        self < place || (self, place) == (Self::And, Self::Or)
    }
}

/// The operands of `node` in the order of the text, each with the precedence that its place takes.
pub fn operands(node: &Expr) -> Vec<(&SpannedExpr, Precedence)> {
    use Precedence::*;
    let enclosed = |operand| (operand, Conditional);
    match node {
        Expr::Ternary { cond, then_expr, else_expr } => {
            vec![(cond, Or), (then_expr, Or), (else_expr, Conditional)]
        }
        Expr::Binary { left, right, .. } => {
            let (on_left, on_right) = match Precedence::of(node) {
                Relation => (Sum, Sum),
                Sum => (Sum, Product),
                Product => (Product, Unary),
                logical => (logical, logical),
            };
            vec![(left, on_left), (right, on_right)]
        }
        Expr::Unary { expr, .. } | Expr::Member { expr, .. } => vec![(expr, Member)],
        Expr::Index { expr, index, .. } => vec![(expr, Member), enclosed(&**index)],
        Expr::List(items) => items.iter().map(|item| enclosed(&item.expr)).collect(),
        Expr::Map(entries) => {
            entries.iter().flat_map(|it| [(&it.key, Or), enclosed(&it.value)]).collect()
        }
        Expr::Struct { fields, .. } => fields.iter().map(|field| enclosed(&field.value)).collect(),
        _ => Vec::new(),
    }
}

/// How many of a method's first arguments name variables that the other arguments use.
pub fn variables_bound_by(method: &str, arguments: usize) -> usize {
    match method {
        "all" | "exists" => arguments.saturating_sub(1),
        "filter" | "map" => 1,
        "transformList" => 2,
        _ => 0,
    }
}

/// Indents each line by the number of earlier lines whose brackets are still open.
pub fn indent(cel: &str) -> String {
    let (mut lines, mut opened_on) = (Vec::new(), Vec::new());
    for (number, line) in cel.lines().map(str::trim).enumerate() {
        let mut open_lines = opened_on.clone();
        open_lines.dedup();
        lines.push(" ".repeat(open_lines.len()) + line);
        let mut quote = None;
        for c in line.chars() {
            match (quote, c) {
                (Some(open), _) => quote = quote.filter(|_| c != open),
                (None, '\'' | '"') => quote = Some(c),
                (None, '(' | '[' | '{') => opened_on.push(number),
                (None, ')' | ']' | '}') => _ = opened_on.pop(),
                _ => {}
            }
        }
    }
    lines.join("\n")
}
