//! Finds somebody to answer a worker's request for permission: at the terminal, or on the page.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::goal::PermissionRequest;
use crate::process::within;
use crate::store::{GoalDir, State};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Asks whoever is at the terminal. The answer is `None` when nobody is.
pub type AskAtTerminal<'a> = &'a dyn Fn(String) -> LocalBoxFuture<'static, Option<bool>>;

pub struct Approvers<'a> {
    ask_at_terminal: AskAtTerminal<'a>,
    state: State,
    goal: GoalDir,
    max_wait: Option<Duration>,
    /// Once a request has timed out, the user has walked away, and later ones do not wait.
    has_timed_out: Rc<Cell<bool>>,
}

impl<'a> Approvers<'a> {
    pub fn new(
        ask_at_terminal: AskAtTerminal<'a>,
        state: &State,
        goal: &GoalDir,
        max_wait: Option<Duration>,
    ) -> Self {
        Self {
            ask_at_terminal,
            state: state.clone(),
            goal: goal.clone(),
            max_wait,
            has_timed_out: Rc::default(),
        }
    }

    /// The answer is `None` when nobody gives one.
    pub(super) fn ask(
        &self,
        PermissionRequest { id, request }: PermissionRequest,
    ) -> LocalBoxFuture<'static, Option<bool>> {
        if self.has_timed_out.get() {
            return std::future::ready(None).boxed_local();
        }
        let at_terminal = (self.ask_at_terminal)(request);
        let on_page = answer_from_page(self.goal.clone(), id);
        let either = first_answer(at_terminal, on_page, self.state.is_served());
        let has_timed_out = Rc::clone(&self.has_timed_out);
        within(self.max_wait, either)
            .map(move |answer| {
                has_timed_out.set(answer.is_none());
                answer.flatten()
            })
            .boxed_local()
    }
}

/// With nobody at the terminal, this waits for the page only if one `is_served`.
async fn first_answer(
    at_terminal: impl Future<Output = Option<bool>>,
    on_page: impl Future<Output = bool>,
    is_served: bool,
) -> Option<bool> {
    let mut on_page = std::pin::pin!(on_page);
    tokio::select! {
        answer = &mut on_page => Some(answer),
        answer = at_terminal => match answer {
            None if is_served => Some(on_page.await),
            answer => answer,
        },
    }
}

async fn answer_from_page(goal: GoalDir, request_id: String) -> bool {
    loop {
        if let Some(answer) = goal.take_answer(&request_id) {
            return answer;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
