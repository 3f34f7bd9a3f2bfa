//! Each command reads its sources, and hands them to its analysis.

pub mod audit;
pub mod check;
pub mod guard;
pub mod impact;
pub mod kinds;
pub mod lint;
