//! The way into the engine from async code.

use std::{io, sync::mpsc};

use tokio::sync::oneshot;

use super::{
    request::{Asked, Queued, Request},
    writer::Engine,
};
use crate::problem::{Problem, Result};

/// Each caller waits for its answer, so the queue holds at most one item for each connection.
#[derive(Clone)]
pub struct Handle {
    queue: mpsc::Sender<Box<dyn Queued>>,
}

impl Handle {
    pub fn spawn(engine: Engine) -> io::Result<Self> {
        let (queue, requests) = mpsc::channel();
        std::thread::Builder::new().name("engine".into()).spawn(move || engine.run(&requests))?;
        Ok(Self { queue })
    }

    /// When this returns `Ok`, all that the request changed is on disk, and reads show it.
    pub async fn ask<R: Request>(&self, request: R) -> Result<R::Answer> {
        let (caller, answer) = oneshot::channel();
        let stopped = || Problem::unavailable("stopping", "the dashboard is shutting down");
        self.queue.send(Box::new(Asked { request, caller })).map_err(|_| stopped())?;
        answer.await.unwrap_or_else(|_| Err(stopped()))
    }
}
