//! Following one command.

use nixfleet_core::{command::log::LogEntry, model::names::CommandId};
use nixfleet_protocol::api::{ActionRequest, CommandView, Liveness, OutputLines};

use crate::{
    Action, Api, Code, PATIENCE, Request, Response, State, wait::poll, wait_for, wait_until,
};

#[derive(Clone)]
pub struct Run {
    pub id: CommandId,
    api: Api,
}

impl Api {
    /// Asks for a command, which must be accepted.
    #[track_caller]
    pub fn run(&self, host: &str, request: &Request) -> Run {
        Run::new(self, self.request(host, request).expect(202).json::<CommandView>().summary.id)
    }
}

impl Run {
    pub fn new(api: &Api, id: CommandId) -> Self {
        Self { id, api: api.clone() }
    }

    #[track_caller]
    pub fn view(&self) -> CommandView {
        self.get("").json()
    }

    /// Waits until the command is as described. It fails at once if the command ends otherwise.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&CommandView) -> bool) -> CommandView {
        let settled = || Some(self.view()).filter(|it| holds(it) || it.summary.is_final);
        let view = poll(PATIENCE, settled).unwrap_or_else(|| self.view());
        assert!(holds(&view), "gave up waiting for {what}: {view:#?}");
        view
    }

    #[track_caller]
    pub fn reaches(&self, state: State) -> CommandView {
        self.until(state.as_str(), |it| it.summary.state == state)
    }

    /// Waits for a final state.
    #[track_caller]
    pub fn verdict(&self) -> CommandView {
        self.until("a verdict", |it| it.summary.is_final)
    }

    /// Waits for a final state, which must be this one.
    #[track_caller]
    pub fn ends(&self, state: State, code: Code) -> CommandView {
        let view = self.verdict();
        assert_eq!((view.summary.state, view.summary.code), (state, code), "{view:#?}");
        view
    }

    /// Waits for `success`, with any code.
    #[track_caller]
    pub fn succeeds(&self) -> CommandView {
        self.reaches(State::Success)
    }

    #[track_caller]
    pub fn output(&self) -> String {
        self.get("/output").text
    }

    /// Reads the output as the page does: while it is written, and to its end.
    #[track_caller]
    pub fn follow_output(&self) -> String {
        let (mut from, mut text) = (0, String::new());
        loop {
            let page: OutputLines = self.get(&format!("/lines?from={from}&wait=true")).json();
            text += &page.text;
            if page.done {
                return text;
            }
            from = page.next;
        }
    }

    /// Waits until the dashboard has stored output that contains `text`.
    #[track_caller]
    pub fn prints(&self, text: &str) {
        wait_until(&format!("{text:?} in the output"), || self.output().contains(text));
    }

    /// Its transition log, oldest first.
    #[track_caller]
    pub fn log(&self) -> Vec<LogEntry> {
        self.api.log(&format!("command={}", self.id))
    }

    /// Waits for a log entry with this code.
    #[track_caller]
    pub fn logs(&self, code: Code) -> LogEntry {
        let find = || self.log().into_iter().find(|it| it.code == code);
        wait_for(&format!("a log entry with the code {code}"), find)
    }

    #[track_caller]
    pub fn liveness(&self) -> Liveness {
        self.get("/running").json()
    }

    /// Takes an action, which must be allowed.
    #[track_caller]
    pub fn act(&self, action: Action) -> CommandView {
        self.try_act(&ActionRequest { action, minutes: None, force: false }).expect(200).json()
    }

    #[track_caller]
    pub fn try_act(&self, request: &ActionRequest) -> Response {
        self.api.post(&format!("/commands/{}/actions", self.id), request)
    }

    #[track_caller]
    fn get(&self, part: &str) -> Response {
        self.api.get(&format!("/commands/{}{part}", self.id)).expect(200)
    }
}
