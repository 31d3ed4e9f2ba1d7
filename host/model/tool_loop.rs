//! The loop of a model that has tools: ask it, run its calls, and repeat until it makes none.

use anyhow::anyhow;

use super::{Finish, Message, Reply, ToolCall};

/// One side of a conversation, which keeps its messages and runs its tools.
pub trait ToolSession {
    type Error;

    /// Sends the messages so far.
    async fn next_reply(&mut self) -> Result<Reply, Self::Error>;

    fn remember(&mut self, message: Message);

    /// The text of an error goes to the model as the call's result.
    async fn run(&mut self, call: &ToolCall) -> anyhow::Result<String>;

    /// Is told of each call, before it is run or refused.
    fn announce(&self, _call: &ToolCall) {}

    /// Is told of each result.
    fn report(&self, _call: &ToolCall, _output: &str, _failed: bool) {}

    /// Whether the conversation must end after a call has failed in this way.
    fn is_final(&self, _error: &anyhow::Error) -> bool {
        false
    }
}

pub enum LoopEnd {
    /// This reply has no calls.
    Answered(Reply),
    /// A call failed in a way that is final.
    Stopped,
    OutOfSteps,
}

pub async fn run_tool_loop<S: ToolSession>(
    session: &mut S,
    max_steps: u32,
) -> Result<LoopEnd, S::Error> {
    for _ in 0..max_steps {
        let reply = session.next_reply().await?;
        // The Messages API refuses a message that ends in thinking, as one that was cut off may.
        let is_blank = reply.text.is_empty() && reply.calls.is_empty();
        session.remember(Message::Assistant {
            text: reply.text.clone(),
            calls: reply.calls.clone(),
            original: reply.original.clone().filter(|_| !is_blank),
            thinking: if is_blank {
                Vec::new()
            } else {
                reply.thinking.clone()
            },
        });
        if reply.calls.is_empty() {
            return Ok(LoopEnd::Answered(reply));
        }
        let mut must_stop = false;
        for call in &reply.calls {
            session.announce(call);
            // A call from a reply that was cut off may be incomplete.
            let result = match reply.finish {
                Finish::Truncated => Err(anyhow!(
                    "Your reply was cut off, so this was not run. Do less at a time."
                )),
                _ => session.run(call).await,
            };
            must_stop |= result.as_ref().is_err_and(|error| session.is_final(error));
            let failed = result.is_err();
            let output = result.unwrap_or_else(|error| format!("{error:#}"));
            session.report(call, &output, failed);
            session.remember(Message::ToolResult {
                id: call.id.clone(),
                output,
                failed,
            });
        }
        if must_stop {
            return Ok(LoopEnd::Stopped);
        }
    }
    Ok(LoopEnd::OutOfSteps)
}
