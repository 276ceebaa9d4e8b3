//! Reads that run beside the engine, on connections of their own.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use tokio::sync::Semaphore;

use super::{Result, Store, open::FILE_NAME};

const CONNECTIONS: usize = 4;

#[derive(Clone)]
pub struct Reader(Arc<Pool>);

struct Pool {
    path: PathBuf,
    idle: Mutex<Vec<Store>>,
    permits: Arc<Semaphore>,
}

impl Reader {
    pub fn new(data_dir: &Path) -> Self {
        Self(Arc::new(Pool {
            path: data_dir.join(FILE_NAME),
            idle: Mutex::default(),
            permits: Arc::new(Semaphore::new(CONNECTIONS)),
        }))
    }

    /// Runs `query` against one consistent view of the database.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let pool = Arc::clone(&self.0);
        crate::blocking::run(&self.0.permits, move || {
            let idle = || pool.idle.lock().unwrap_or_else(PoisonError::into_inner);
            let spare = idle().pop();
            let store = spare.map_or_else(|| Store::open_to_read(&pool.path), Ok)?;
            store.execute("BEGIN", ())?;
            let outcome = query(&store);
            store.roll_back()?;
            idle().push(store);
            outcome
        })
        .await
    }
}
