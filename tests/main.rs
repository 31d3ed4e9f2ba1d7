//! End-to-end tests, through the binary.

mod baseline;
mod checks;
mod config;
mod control;
mod evaluator;
mod invariants;
mod outcomes;
mod sandbox;
mod shop;
mod support;
