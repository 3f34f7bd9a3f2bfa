//! The phrases that the rules share.

mod advice;
mod cures;
mod wording;

pub(crate) use self::{
    advice::NoAdvice,
    cures::{not_served, rbac_rule},
    wording::{Style, Wording},
};
pub use self::{
    advice::{Advice, FailedCall},
    cures::role,
};
