//! Goals inside an interactive agent.
