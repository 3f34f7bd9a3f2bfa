//! The built module, with the offline authorizer standing in for a cluster.

mod budgets;
mod corpus;
mod limits;
mod properties;
