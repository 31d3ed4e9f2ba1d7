//! Write a goalpost check: implement [`Check`], and name it in [`export!`].
//!
//! ```
//! use goalpost_sdk::{Check, Finding, Inputs, NoOptions, Report, Result, Status, export};
//! use goalpost_sdk::testing::Memory;
//!
//! /// Every migration has a rollback.
//! struct Rollbacks;
//!
//! impl Check for Rollbacks {
//!     type Options = NoOptions;
//!
//!     fn check(_: &NoOptions, inputs: &dyn Inputs) -> Result<Report> {
//!         let missing = inputs
//!             .paths()
//!             .filter(|path| path.ends_with(".up.sql"))
//!             .filter(|path| !inputs.exists(&path.replace(".up.", ".down.")))
//!             .map(|path| Finding::new("no rollback").at(path));
//!         Ok(Report::expect_none("migrations without a rollback", missing))
//!     }
//! }
//!
//! export!(Rollbacks);
//!
//! let report = Memory::new().file("1.up.sql", "").check::<Rollbacks>("{}")?;
//! assert_eq!(report.status, Status::Fail);
//! assert_eq!(report.summary, "migrations without a rollback: 1");
//! # Ok::<(), goalpost_sdk::Error>(())
//! ```

mod check;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod component;
mod glob;
mod inputs;
mod line_scanner;
mod locator;
mod options;
mod output;
mod pattern;
mod report;
mod reruns;
pub mod testing;
pub mod text;
pub mod xml;

pub use anyhow::{Context, Error, Result, bail, ensure};
#[doc(hidden)]
pub use check::manifest;
pub use check::{Check, Scan};
pub use inputs::{Change, ChangeKind, Fact, File, Inputs, Revision};
pub use line_scanner::LineScanner;
pub use locator::Locator;
pub use options::NoOptions;
pub use output::{Blob, Output, ReportFile};
pub use pattern::{PathGlobs, Pattern};
pub use report::{Finding, Report, Status};
pub use reruns::{Hunk, Reruns, Undo};

/// Makes a [`Check`] this crate's plugin. `export!(MyCheck, scan)` also exports its [`Scan`].
///
/// The plugin's name, version and description are those in the crate's `Cargo.toml`.
#[macro_export]
macro_rules! export {
    ($check:ty) => {
        const _: () = {
            fn manifest() -> ::std::string::String {
                $crate::manifest::<$check>(
                    ::std::env!("CARGO_PKG_NAME"),
                    ::std::env!("CARGO_PKG_VERSION"),
                    ::std::env!("CARGO_PKG_DESCRIPTION"),
                )
            }
            // A native build exports nothing, so without this use the compiler would warn that the
            // check is dead code.
            let _ = manifest;

            #[cfg(target_arch = "wasm32")]
            const _: () = {
                struct Exported;
                impl $crate::component::Plugin for Exported {
                    type Check = $check;
                    const MANIFEST: fn() -> ::std::string::String = manifest;
                }
                $crate::component::export_checker!(Exported);
            };
        };
    };
    ($check:ty, scan) => {
        $crate::export!($check);

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type Exported = $crate::component::Scanner<$check>;
            $crate::component::export_scanner!(Exported);
        };
    };
}
