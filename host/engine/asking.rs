//! Finds somebody to answer a worker's request for permission: at the terminal, or at the page.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::goal::PermissionRequest;
use crate::process::within;
use crate::store::{GoalDir, State};

const POLL: Duration = Duration::from_millis(100);

/// Asks whoever is at the terminal. `None` when nobody is.
pub type Terminal<'a> = &'a dyn Fn(String) -> LocalBoxFuture<'static, Option<bool>>;

pub struct Approvers<'a> {
    terminal: Terminal<'a>,
    state: State,
    goal: GoalDir,
    max_wait: Option<Duration>,
    /// Somebody who let one request go unanswered has walked away.
    have_left: Rc<Cell<bool>>,
}

impl<'a> Approvers<'a> {
    pub fn new(
        terminal: Terminal<'a>,
        state: &State,
        goal: &GoalDir,
        max_wait: Option<Duration>,
    ) -> Self {
        Self {
            terminal,
            state: state.clone(),
            goal: goal.clone(),
            max_wait,
            have_left: Rc::default(),
        }
    }

    /// `None` when nobody answers.
    pub fn ask(
        &self,
        PermissionRequest { id, request }: PermissionRequest,
    ) -> LocalBoxFuture<'static, Option<bool>> {
        if self.have_left.get() {
            return std::future::ready(None).boxed_local();
        }
        let (at_terminal, is_served, goal) = (
            (self.terminal)(request),
            self.state.is_served(),
            self.goal.clone(),
        );
        let at_page = async move {
            loop {
                if let Some(answer) = goal.take_answer(&id) {
                    return answer;
                }
                tokio::time::sleep(POLL).await;
            }
        };
        let either = async move {
            let mut at_page = std::pin::pin!(at_page);
            tokio::select! {
                answer = &mut at_page => Some(answer),
                answer = at_terminal => if answer.is_none() && is_served { Some(at_page.await) } else { answer },
            }
        };
        let (have_left, max_wait) = (Rc::clone(&self.have_left), self.max_wait);
        async move {
            let answer = within(max_wait, either).await;
            have_left.set(answer.is_none());
            answer.flatten()
        }
        .boxed_local()
    }
}
