//! What is taken for a secret, and that it leaves by no exit.
