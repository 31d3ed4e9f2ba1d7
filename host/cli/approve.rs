//! `approve`.

use anyhow::Result;

use super::event_printer::EventPrinter;
use crate::app::{App, ApproveRequest, Console, Preference, describe_awaiting};
use crate::hint::hinted;
use crate::view::Output;
use crate::view::terminal::{self, Terminal};
use crate::view::wording::Detail;

/// Returns the exit code.
pub fn approve(app: &App, mut request: ApproveRequest, output: &Output) -> Result<u8> {
    let id = app.take_id(&mut request.names)?;
    let found = super::find_for_user(app, id.as_deref(), Preference::Stopped)?;
    found.ensure_latest()?;
    let app = &found.app;
    let output = &output.about(found.id.as_deref());
    let proposal = app.propose_approval(&request.names)?;
    let text = describe_awaiting(&proposal.shown, usize::MAX).unwrap_or_default() + "\n";
    // Whoever is asked must see the text, even when stdout goes to a file.
    let will_ask = !request.is_confirmed && Terminal.has_person();
    if output.json || will_ask {
        terminal::tell(&text);
    } else {
        terminal::print(&text);
    }
    if !request.is_confirmed && !Terminal.confirm("Approve this, for this goal alone?")? {
        let hint = if will_ask {
            "tell the worker what you want with `goalpost say TEXT`, and run `goalpost resume`"
        } else {
            "pass --yes to approve it, or run this on a terminal"
        };
        return Err(hinted("nothing was approved", hint));
    }

    let mut printer = EventPrinter::new(output, Detail::Brief, proposal.goal.clone());
    let observer = Box::new(move |record: &_| {
        printer.show(record);
    });
    Ok(app.approve(proposal, None, observer)?.exit_code())
}
