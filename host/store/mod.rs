//! Everything that goalpost keeps on disk, all of it outside the workspace and private to the user.

mod blobs;
mod cache;
mod checksum;
mod digest;
mod document;
mod files;
mod follower;
mod journal;
mod journal_cache;
mod lock;
mod requests;
mod state;

pub use blobs::{Blob, BlobFile, Span};
pub use cache::{Cache, evict_least_recently_used, is_worth_saving};
pub use digest::{digest, is_digest};
pub use document::{Document, load, load_migrated, load_packed, refuse_newer, save, save_packed};
pub use files::{Durability, create_private_dir, if_present, replace_file, replace_user_file};
pub use follower::Follower;
pub use journal::{Journal, JournalReader};
pub use lock::Lock;
pub use requests::{Exchange, Purpose};
pub use state::{FrozenCode, GoalDir, PLAN_FILE, State, Stop, Worktree, is_id};
