//! The output of commands, in chunks of whole lines.

use nixfleet_core::{
    command::lifecycle::Output,
    model::{names::CommandId, time::Moment},
};
use nixfleet_protocol::api::OutputLines;

use super::{
    Result, Store,
    columns::{Columns, integer},
};

/// A read stops once it has this much.
const READ_BYTES: usize = 1 << 20;

impl Store {
    /// Past `cap` bytes the middle is dropped, since the start and the end explain a failure best.
    pub fn append_output(&self, output: &Output, cap: u64, now: Moment) -> Result<()> {
        let command = output.command.as_str();
        let end_byte = output.offset + output.text.len() as u64;
        self.execute(
            "INSERT INTO output (command, stored_at, first_line, end_line, first_byte, end_byte, text)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                command,
                now.millis(),
                integer(output.first_line),
                integer(output.first_line + output.lines),
                integer(output.offset),
                integer(end_byte),
                &output.text,
            ),
        )?;
        if end_byte > cap {
            self.execute(
                "DELETE FROM output
                 WHERE command = ?1 AND end_byte BETWEEN ?2 AND ?3 AND first_byte >= ?2",
                (command, integer(cap / 2), integer(end_byte - cap / 2)),
            )?;
        }
        Ok(())
    }

    /// Consecutive lines from `from`, or from the first after it that has been kept.
    /// `None` if there is no such command.
    pub fn output(&self, id: &CommandId, from: u64) -> Result<Option<OutputLines>> {
        let Some(command) = self.command(id)? else { return Ok(None) };
        let total = command.job.output_lines;
        let nothing = total.max(from);
        let mut lines =
            OutputLines { first: nothing, next: nothing, text: String::new(), done: false };

        let mut statement = self.db.prepare_cached(
            "SELECT first_line, end_line, text FROM output WHERE command = ? AND end_line > ?
             ORDER BY end_line",
        )?;
        let mut rows = statement.query((id.as_str(), integer(from)))?;
        while let Some(row) = rows.next()? {
            let first = row.count(0)?;
            if lines.text.is_empty() {
                lines.first = first.max(from);
            } else if first != lines.next || lines.text.len() >= READ_BYTES {
                break;
            }
            let text = row.get_ref(2)?.as_str().map_err(rusqlite::Error::from)?;
            lines.text.push_str(without_lines(text, from.saturating_sub(first)));
            lines.next = row.count(1)?;
        }
        lines.done = command.state.is_final() && lines.next >= total;
        Ok(Some(lines))
    }
}

fn without_lines(text: &str, count: u64) -> &str {
    (0..count).fold(text, |rest, _| rest.split_once('\n').map_or("", |(_, after)| after))
}
