//! Implements the contract's `approval` interface.

use super::bindings::goalpost::check::approval;
use super::instance::HostState;

impl approval::Host for HostState {
    fn allowed_tests(&mut self) -> wasmtime::Result<Vec<String>> {
        self.run_import(|inputs, _| Ok(inputs.allowed_tests().to_vec()))
    }

    fn offer(&mut self, subjects: Vec<String>, paths: Vec<String>) -> wasmtime::Result<()> {
        self.run_import(|inputs, _| {
            inputs.offer_approval(subjects, paths);
            Ok(())
        })
    }
}
