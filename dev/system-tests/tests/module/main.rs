//! The built module, with the offline authorizer standing in for a cluster.

mod budgets;
mod fixtures;
mod limits;
mod properties;
mod scanner;
