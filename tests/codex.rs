//! Codex as the worker and as the evaluator.
