//! Recognises the Wasmtime errors that have no public type, by their messages.
//!
//! This is the only place that depends on Wasmtime's wording. If an upgrade changes it, users see
//! Wasmtime's message instead of ours, and the end-to-end test of that message fails.

/// Whether a call failed because the plugin wrote more than its `MemoryOutputPipe` can hold.
pub fn is_output_overflow(error: &wasmtime::Error) -> bool {
    let cause = error.root_cause().to_string();
    // The first message comes from the pipe's `write`, and the second from its `write_zeroes`.
    cause.contains("MemoryOutputPipe") || cause.contains("check_write")
}

/// Whether a call failed because the plugin passed more data than `set_hostcall_fuel` allows.
pub fn is_hostcall_fuel_exhausted(error: &wasmtime::Error) -> bool {
    error.root_cause().to_string().contains("too much data")
}

/// Returns the name of the import that the linker could not supply, if that is why linking failed.
pub fn unresolved_import(error: &wasmtime::Error) -> Option<String> {
    // The message reads "component imports instance `NAME`, but a matching implementation ...".
    let message = error.to_string();
    if !message.contains("imports") {
        return None;
    }
    message.split('`').nth(1).map(str::to_owned)
}
