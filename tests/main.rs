//! End-to-end tests, through the binary.

mod acp;
mod authoring;
mod baseline;
mod builtin;
mod caches;
mod checks;
mod claude;
mod codex;
mod config;
mod control;
mod conventions;
mod doctor;
mod evaluator;
mod faults;
mod hook;
mod init;
mod invariants;
mod outcomes;
mod sandbox;
mod serve;
mod sharing;
mod shop;
mod steering;
mod support;
mod toolchains;
mod watching;
