//! Version 0.1.0, from `scripts/list-public-items`. Never edit it.

use super::from_elsewhere::*;

fn nixfleet_protocol() {
    use nixfleet_protocol::{decode, encode, fragments};
}

fn nixfleet_protocol_agent() {
    use nixfleet_protocol::agent::{CREDENTIAL_HEADER, CommandComplete, FromAgent, HOST_HEADER, Heartbeat, PATH, REBOOT_ALLOWED, Register, Resume, ToAgent, VERSION};
    shape!(CommandComplete: CommandComplete {id: nixfleet_core::names::CommandId, result: nixfleet_core::job::JobResult, report: nixfleet_core::report::HostReport, restarted: bool});
    implements!(CommandComplete: Clone + Debug + DeserializeOwned + PartialEq + Serialize);
    shape!(FromAgent: FromAgent::Register {0: Box<nixfleet_protocol::agent::Register>}, FromAgent::Heartbeat {0: nixfleet_protocol::agent::Heartbeat}, FromAgent::CommandAck {id: nixfleet_core::names::CommandId}, FromAgent::CommandRefused {id: nixfleet_core::names::CommandId, failure: nixfleet_core::failure::Failure}, FromAgent::JobEvents {id: nixfleet_core::names::CommandId, events: Vec<nixfleet_core::job::NumberedEvent>}, FromAgent::CommandComplete {0: Box<nixfleet_protocol::agent::CommandComplete>}, FromAgent::JobStatus {id: nixfleet_core::names::CommandId, running: bool}, FromAgent::Unknown {}; _);
    implements!(FromAgent: Clone + Debug + DeserializeOwned + PartialEq + Serialize);
    shape!(Heartbeat: Heartbeat {report: Option<Box<nixfleet_core::report::HostReport>>, vitals: Option<nixfleet_core::report::Vitals>});
    implements!(Heartbeat: Clone + Debug + Default + DeserializeOwned + PartialEq + Serialize);
    shape!(Register: Register {protocol: u32, capabilities: Vec<String>, platform: nixfleet_core::report::Platform, service_manager: nixfleet_core::report::ServiceManager, tags: Vec<nixfleet_core::names::Tag>, state_id: nixfleet_core::names::StateId, identity: nixfleet_core::identity::AgentIdentity, report: nixfleet_core::report::HostReport, vitals: nixfleet_core::report::Vitals, jobs: Vec<nixfleet_core::names::CommandId>});
    implements!(Register: Clone + Debug + DeserializeOwned + PartialEq + Serialize);
    shape!(Resume: Resume {id: nixfleet_core::names::CommandId, next_seq: u64});
    implements!(Resume: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(ToAgent: ToAgent::Registered {protocol: u32, capabilities: Vec<String>, resume: Vec<nixfleet_protocol::agent::Resume>}, ToAgent::RunCommand {id: nixfleet_core::names::CommandId, request: nixfleet_core::request::Request}, ToAgent::EventsStored {id: nixfleet_core::names::CommandId, next_seq: u64}, ToAgent::KillCommand {id: nixfleet_core::names::CommandId, force: bool}, ToAgent::QueryJob {id: nixfleet_core::names::CommandId}, ToAgent::CommandClosed {id: nixfleet_core::names::CommandId}, ToAgent::Goodbye {message: String}, ToAgent::Unknown {}; _);
    implements!(ToAgent: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
}

fn nixfleet_protocol_api() {
    use nixfleet_protocol::api::{ActionRequest, ApiError, AuditEntry, BulkRequest, CSRF_HEADER, CommandSummary, CommandView, CommitView, FleetView, HostDetail, HostView, IssuedToken, LinkLogin, Liveness, Login, MemberView, NameConflict, NewToken, NewUser, OutputLines, Page, PasswordChange, PhaseView, RolloutActionRequest, RolloutRequest, RolloutSummary, RolloutView, Session, Setup, TokenView, TotpCode, TotpOffer, UserChange, UserView};
    shape!(ActionRequest: ActionRequest {action: nixfleet_core::state::Action, minutes: Option<u32>, force: bool});
    implements!(ActionRequest: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(ApiError: ApiError {code: String, message: String, alternatives: Vec<nixfleet_core::state::Alternative>, id: Option<nixfleet_core::names::CommandId>});
    implements!(ApiError: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(AuditEntry: AuditEntry {timestamp: nixfleet_core::time::Moment, actor: String, address: Option<String>, action: String, subject: String});
    implements!(AuditEntry: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(BulkRequest: BulkRequest {selection: nixfleet_core::selection::Selection, request: nixfleet_core::request::Request});
    implements!(BulkRequest: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(CommandSummary: CommandSummary {id: nixfleet_core::names::CommandId, command: nixfleet_core::request::CommandKind, state: nixfleet_core::state::State, is_final: bool, label: String, tone: nixfleet_core::state::Tone, code: nixfleet_core::state::Code, message: String, phase: Option<nixfleet_core::job::Phase>, progress: Option<nixfleet_core::job::Progress>, stalled_since: Option<nixfleet_core::time::Moment>, created_at: nixfleet_core::time::Moment, finished_at: Option<nixfleet_core::time::Moment>});
    implements!(CommandSummary: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(CommandView: CommandView {summary: nixfleet_protocol::api::CommandSummary, revision: u64, host: nixfleet_core::names::HostName, requested_by: String, rollout: Option<nixfleet_core::names::RolloutId>, force: bool, boot: bool, commit: Option<nixfleet_core::names::CommitId>, system: Option<nixfleet_core::store_path::StorePath>, hint: Option<String>, cause: Option<nixfleet_core::failure::Cause>, error_lines: Vec<String>, exit_code: Option<i32>, detail: Option<String>, phases: Vec<nixfleet_protocol::api::PhaseView>, pre_check: nixfleet_core::check::Check, post_check: Option<nixfleet_core::check::Check>, tests: Vec<nixfleet_core::report::TestResult>, failed_units: Vec<nixfleet_core::job::FailedUnit>, diff: Option<nixfleet_core::diff::SystemDiff>, started_at: Option<nixfleet_core::time::Moment>, deadline: Option<nixfleet_core::time::Moment>, guard_deadline: Option<nixfleet_core::time::Moment>, actions: Vec<nixfleet_core::state::Action>, kill_needs_force: bool, alternatives: Vec<nixfleet_core::state::Alternative>, likely_causes: Vec<String>, host_commands: Vec<String>});
    implements!(CommandView: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(CommitView: CommitView {id: nixfleet_core::names::CommitId, subject: String, author: String, committed_at: nixfleet_core::time::Moment});
    implements!(CommitView: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(FleetView: FleetView {version: String, repo_url: Option<String>, branch: Option<nixfleet_core::names::Branch>, target: Option<nixfleet_protocol::api::CommitView>, target_error: Option<String>, conflicts: Vec<nixfleet_protocol::api::NameConflict>});
    implements!(FleetView: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(HostDetail: HostDetail {host: nixfleet_protocol::api::HostView, identity: nixfleet_core::identity::AgentIdentity, expected_agent: Option<nixfleet_core::identity::ExpectedAgent>, expected_system: Option<nixfleet_core::store_path::StorePath>, boot_system: Option<nixfleet_core::store_path::StorePath>, previous_system: Option<nixfleet_core::store_path::StorePath>, specialisation: Option<nixfleet_core::report::Specialisation>, systems: Vec<nixfleet_core::report::KnownSystem>, test_run: Option<nixfleet_core::report::TestRun>, commands: Vec<nixfleet_core::request::CommandKind>, blamed_commit: Option<nixfleet_core::names::CommitId>, revoked: bool});
    implements!(HostDetail: Clone + Debug + DeserializeOwned + PartialEq + Serialize);
    shape!(HostView: HostView {name: nixfleet_core::names::HostName, online: bool, standing: nixfleet_core::status::Standing, platform: nixfleet_core::report::Platform, tags: Vec<nixfleet_core::names::Tag>, commit: Option<nixfleet_core::names::CommitId>, commits_behind: Option<u32>, running_system: Option<nixfleet_core::store_path::StorePath>, status: nixfleet_core::status::HostStatus, reboot_needed: bool, nixpkgs_date: Option<nixfleet_core::time::Moment>, vitals: nixfleet_core::report::Vitals, last_seen: Option<nixfleet_core::time::Moment>, command: Option<nixfleet_protocol::api::CommandSummary>});
    implements!(HostView: Clone + Debug + DeserializeOwned + PartialEq + Serialize);
    shape!(IssuedToken: IssuedToken {token: String});
    implements!(IssuedToken: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(LinkLogin: LinkLogin {token: String});
    implements!(LinkLogin: Clone + DeserializeOwned + Serialize);
    shape!(Liveness: Liveness {running: bool, confirmed: bool});
    implements!(Liveness: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(Login: Login {username: String, password: String, totp: Option<String>});
    implements!(Login: Clone + DeserializeOwned + Serialize);
    shape!(MemberView: MemberView {host: nixfleet_core::names::HostName, wave: u32, state: nixfleet_core::rollout::MemberState, message: String, command: Option<nixfleet_core::names::CommandId>});
    implements!(MemberView: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(NameConflict: NameConflict {name: nixfleet_core::names::HostName, address: String, first_seen: nixfleet_core::time::Moment});
    implements!(NameConflict: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(NewToken: NewToken {name: nixfleet_core::names::Handle, role: nixfleet_core::access::Role, expires_in_seconds: Option<u64>});
    implements!(NewToken: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(NewUser: NewUser {name: nixfleet_core::names::Handle, role: nixfleet_core::access::Role, password: String});
    implements!(NewUser: Clone + DeserializeOwned + Serialize);
    shape!(OutputLines: OutputLines {first: u64, next: u64, text: String, done: bool});
    implements!(OutputLines: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(Page::<String>: Page {items: Vec<String>, next: Option<i64>});
    implements!(Page::<String>: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(PasswordChange: PasswordChange {current: String, password: String});
    implements!(PasswordChange: Clone + DeserializeOwned + Serialize);
    shape!(PhaseView: PhaseView {phase: nixfleet_core::job::Phase, started_at: nixfleet_core::time::Moment, duration_ms: Option<u64>});
    implements!(PhaseView: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(RolloutActionRequest: RolloutActionRequest {action: nixfleet_core::rollout::RolloutAction});
    implements!(RolloutActionRequest: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(RolloutRequest: RolloutRequest {selection: nixfleet_core::selection::Selection, commit: Option<nixfleet_core::names::CommitId>, plan: nixfleet_core::rollout::Plan});
    implements!(RolloutRequest: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(RolloutSummary: RolloutSummary {id: nixfleet_core::names::RolloutId, revision: u64, commit: nixfleet_core::names::CommitId, state: nixfleet_core::rollout::RolloutState, label: String, tone: nixfleet_core::state::Tone, message: String, requested_by: String, created_at: nixfleet_core::time::Moment, wave: u32, waves: u32, soak_until: Option<nixfleet_core::time::Moment>, counts: BTreeMap<nixfleet_core::rollout::MemberState, u32>, actions: Vec<nixfleet_core::rollout::RolloutAction>});
    implements!(RolloutSummary: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(RolloutView: RolloutView {summary: nixfleet_protocol::api::RolloutSummary, plan: nixfleet_core::rollout::Plan, members: Vec<nixfleet_protocol::api::MemberView>});
    implements!(RolloutView: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(Session: Session {name: nixfleet_core::names::Handle, role: nixfleet_core::access::Role, token: bool, has_password: bool, totp: bool});
    implements!(Session: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(Setup: Setup {token: String, username: nixfleet_core::names::Handle, password: String});
    implements!(Setup: Clone + DeserializeOwned + Serialize);
    shape!(TokenView: TokenView {name: nixfleet_core::names::Handle, role: nixfleet_core::access::Role, created_at: nixfleet_core::time::Moment, expires_at: Option<nixfleet_core::time::Moment>});
    implements!(TokenView: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(TotpCode: TotpCode {code: String});
    implements!(TotpCode: Clone + DeserializeOwned + Serialize);
    shape!(TotpOffer: TotpOffer {secret: String, url: String});
    implements!(TotpOffer: Clone + DeserializeOwned + Serialize);
    shape!(UserChange: UserChange {role: Option<nixfleet_core::access::Role>, password: Option<String>, disable_totp: bool});
    implements!(UserChange: Clone + Default + DeserializeOwned + Serialize);
    shape!(UserView: UserView {name: nixfleet_core::names::Handle, role: nixfleet_core::access::Role, totp: bool, created_at: nixfleet_core::time::Moment});
    implements!(UserView: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
}

fn nixfleet_protocol_limits() {
    use nixfleet_protocol::limits::{AGENT_FRAME_BYTES, BODY_BYTES, HEARTBEAT_EVERY, LINE_BYTES, LIVE_KEEPALIVE, MESSAGE_BYTES, OUTPUT_EVENT_BYTES, REPORT_BYTES, SILENCE, TAGS_PER_HOST};
}

fn nixfleet_protocol_live() {
    use nixfleet_protocol::live::{Delta, LiveMessage, Snapshot};
    shape!(Delta: Delta {seq: u64, fleet: Option<nixfleet_protocol::api::FleetView>, hosts: Vec<nixfleet_protocol::api::HostView>, removed_hosts: Vec<nixfleet_core::names::HostName>, vitals: Vec<(nixfleet_core::names::HostName, nixfleet_core::report::Vitals)>, commands: Vec<nixfleet_protocol::api::CommandView>, rollouts: Vec<nixfleet_protocol::api::RolloutSummary>, state_machine_log: Vec<nixfleet_core::log::LogEntry>});
    implements!(Delta: Clone + Debug + Default + DeserializeOwned + PartialEq + Serialize);
    shape!(LiveMessage: LiveMessage::Snapshot {0: Box<nixfleet_protocol::live::Snapshot>}, LiveMessage::Delta {0: Box<nixfleet_protocol::live::Delta>}, LiveMessage::Unknown {}; _);
    implements!(LiveMessage: Clone + Debug + DeserializeOwned + PartialEq + Serialize);
    shape!(Snapshot: Snapshot {seq: u64, now: nixfleet_core::time::Moment, fleet: nixfleet_protocol::api::FleetView, hosts: Vec<nixfleet_protocol::api::HostView>, rollouts: Vec<nixfleet_protocol::api::RolloutSummary>});
    implements!(Snapshot: Clone + Debug + DeserializeOwned + PartialEq + Serialize);
}

fn nixfleet_core() {
    use nixfleet_core::{UnknownWord};
    shape!(UnknownWord: UnknownWord {word: String, expected: Vec<&str>});
    implements!(UnknownWord: Clone + Debug + Display + Eq + Error + PartialEq);
}

fn nixfleet_core_access() {
    use nixfleet_core::access::{Role};
    shape!(Role: Role::Viewer {}, Role::Operator {}, Role::Admin {});
    let _ = Role::ALL;
    let _ = Role::as_str;
    implements!(Role: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
}

fn nixfleet_core_check() {
    use nixfleet_core::check::{Check};
    shape!(Check: Check {valid: bool, code: nixfleet_core::state::Code, message: String});
    implements!(Check: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
}

fn nixfleet_core_diff() {
    use nixfleet_core::diff::{PackageChange, SystemDiff, UnitChanges};
    shape!(PackageChange: PackageChange {name: String, before: Vec<String>, after: Vec<String>});
    implements!(PackageChange: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(SystemDiff: SystemDiff {added: Vec<nixfleet_core::diff::PackageChange>, removed: Vec<nixfleet_core::diff::PackageChange>, changed: Vec<nixfleet_core::diff::PackageChange>, rebuilt: u32, size_before: u64, size_after: u64, units: Option<nixfleet_core::diff::UnitChanges>, reboot_needed: bool, omitted: u32});
    let _ = SystemDiff::between;
    implements!(SystemDiff: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(UnitChanges: UnitChanges {stop: Vec<String>, start: Vec<String>, restart: Vec<String>, reload: Vec<String>});
    implements!(UnitChanges: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
}

fn nixfleet_core_failure() {
    use nixfleet_core::failure::{Cause, Failure};
    shape!(Cause: Cause::GitAuthentication {}, Cause::UnknownHostKey {}, Cause::MissingRepository {}, Cause::MissingBranch {}, Cause::MissingFlake {}, Cause::MissingAttribute {}, Cause::LockFileOutdated {}, Cause::EvaluationError {}, Cause::DerivationFailed {}, Cause::HashMismatch {}, Cause::DiskFull {}, Cause::OutOfMemory {}, Cause::ActivationLockHeld {}, Cause::Network {}, Cause::Certificate {}, Cause::SecretDecryption {}, Cause::FilesInTheWay {}, Cause::AppManagement {}, Cause::FullDiskAccess {}, Cause::Bootloader {}, Cause::PreSwitchCheck {}, Cause::MissingProgram {}, Cause::Stalled {}, Cause::NotOnBranch {}, Cause::UnsignedCommit {}, Cause::UnknownSigner {}, Cause::OlderCommit {}, Cause::RemovesAgent {}, Cause::UnknownSystem {}, Cause::NotAllowed {}, Cause::Busy {}, Cause::LaunchFailed {}, Cause::Unknown {}; _);
    let _ = Cause::ALL;
    let _ = Cause::as_str;
    implements!(Cause: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Failure: Failure {cause: nixfleet_core::failure::Cause, message: String, hint: Option<String>, lines: Vec<String>});
    implements!(Failure: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
}

fn nixfleet_core_identity() {
    use nixfleet_core::identity::{AgentIdentity, ExpectedAgent};
    shape!(AgentIdentity: AgentIdentity {version: String, source_commit: String, store_path: Option<nixfleet_core::store_path::StorePath>, binary_hash: String});
    let _ = AgentIdentity::is;
    let _ = AgentIdentity::path_matches;
    let _ = AgentIdentity::commit_matches;
    implements!(AgentIdentity: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(ExpectedAgent: ExpectedAgent {store_path: Option<nixfleet_core::store_path::StorePath>, source_commit: String});
    implements!(ExpectedAgent: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
}

fn nixfleet_core_job() {
    use nixfleet_core::job::{Activation, Ending, FailedUnit, GuardRollback, JobEvent, JobResult, NumberedEvent, Phase, Progress, RollbackReason};
    shape!(Activation: Activation::NotAttempted {}, Activation::Activated {}, Activation::UnitsFailed {}, Activation::Failed {}, Activation::Staged {}, Activation::Unknown {}; _);
    let _ = Activation::ALL;
    let _ = Activation::as_str;
    implements!(Activation: Clone + Copy + Debug + Default + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Ending: Ending::Completed {}, Ending::Killed {}, Ending::Interrupted {}, Ending::Unknown {}; _);
    let _ = Ending::ALL;
    let _ = Ending::as_str;
    implements!(Ending: Clone + Copy + Debug + Default + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(FailedUnit: FailedUnit {name: String, log: Vec<String>});
    implements!(FailedUnit: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(GuardRollback: GuardRollback {reason: nixfleet_core::job::RollbackReason, system: Option<nixfleet_core::store_path::StorePath>});
    implements!(GuardRollback: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(JobEvent: JobEvent::Started {grace_seconds: u64}, JobEvent::Output {text: String}, JobEvent::Phase {phase: nixfleet_core::job::Phase, detail: String}, JobEvent::Progress {progress: nixfleet_core::job::Progress}, JobEvent::Heartbeat {phase: nixfleet_core::job::Phase, detail: String, quiet_seconds: u64}, JobEvent::Notice {message: String}, JobEvent::Retrying {attempt: u32, of: u32, reason: String}, JobEvent::Recovered {attempts: u32}, JobEvent::Ready {guard_seconds: Option<u64>}, JobEvent::Activated {}, JobEvent::Confirmed {}, JobEvent::RollingBack {reason: nixfleet_core::job::RollbackReason}, JobEvent::Result {result: Box<nixfleet_core::job::JobResult>}, JobEvent::Unknown {}; _);
    implements!(JobEvent: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(JobResult: JobResult {exit_code: i32, ending: nixfleet_core::job::Ending, commit: Option<nixfleet_core::names::CommitId>, system: Option<nixfleet_core::store_path::StorePath>, activation: nixfleet_core::job::Activation, failed_units: Vec<nixfleet_core::job::FailedUnit>, rollback: Option<nixfleet_core::job::GuardRollback>, failure: Option<nixfleet_core::failure::Failure>, tests: Vec<nixfleet_core::report::TestResult>, diff: Option<nixfleet_core::diff::SystemDiff>});
    implements!(JobResult: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(NumberedEvent: NumberedEvent {seq: u64, at: nixfleet_core::time::Moment, event: nixfleet_core::job::JobEvent});
    implements!(NumberedEvent: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(Phase: Phase::Fetching {}, Phase::Evaluating {}, Phase::Building {}, Phase::Checking {}, Phase::Waiting {}, Phase::Activating {}, Phase::Confirming {}, Phase::RollingBack {}, Phase::Testing {}, Phase::Rebooting {}, Phase::Unknown {}; _);
    let _ = Phase::ALL;
    let _ = Phase::as_str;
    implements!(Phase: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Progress: Progress {current: u64, total: u64, description: String});
    implements!(Progress: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(RollbackReason: RollbackReason::NoContact {}, RollbackReason::ActivationFailed {}, RollbackReason::UnitsFailed {}, RollbackReason::TestsFailed {}, RollbackReason::Interrupted {}, RollbackReason::Unknown {}; _);
    let _ = RollbackReason::ALL;
    let _ = RollbackReason::as_str;
    implements!(RollbackReason: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
}

fn nixfleet_core_log() {
    use nixfleet_core::log::{Level, LogEntry};
    shape!(Level: Level::Debug {}, Level::Info {}, Level::Success {}, Level::Warning {}, Level::Error {}, Level::Unknown {}; _);
    let _ = Level::ALL;
    let _ = Level::as_str;
    implements!(Level: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(LogEntry: LogEntry {timestamp: nixfleet_core::time::Moment, level: nixfleet_core::log::Level, host_id: Option<nixfleet_core::names::HostName>, command_id: Option<nixfleet_core::names::CommandId>, state: Option<nixfleet_core::state::State>, from_state: Option<nixfleet_core::state::State>, topic: String, code: nixfleet_core::state::Code, message: String});
    let _ = LogEntry::new;
    let _ = LogEntry::on;
    let _ = LogEntry::icon;
    implements!(LogEntry: Clone + Debug + DeserializeOwned + Display + Eq + PartialEq + Serialize);
}

fn nixfleet_core_names() {
    use nixfleet_core::names::{Branch, CommandId, CommitId, Handle, HostName, InvalidName, RolloutId, StateId, Tag};
    shape!(Branch: Branch {});
    let _ = Branch::as_str;
    implements!(Branch: Clone + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(CommandId: CommandId {});
    let _ = CommandId::as_str;
    implements!(CommandId: Clone + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(CommitId: CommitId {});
    let _ = CommitId::as_str;
    let _ = CommitId::short;
    implements!(CommitId: Clone + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Handle: Handle {});
    let _ = Handle::as_str;
    implements!(Handle: Clone + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(HostName: HostName {});
    let _ = HostName::as_str;
    implements!(HostName: Clone + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(InvalidName: InvalidName {});
    implements!(InvalidName: Clone + Debug + Display + Eq + Error + PartialEq);
    shape!(RolloutId: RolloutId {});
    let _ = RolloutId::as_str;
    implements!(RolloutId: Clone + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(StateId: StateId {});
    let _ = StateId::as_str;
    implements!(StateId: Clone + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Tag: Tag {});
    let _ = Tag::as_str;
    implements!(Tag: Clone + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
}

fn nixfleet_core_report() {
    use nixfleet_core::report::{Evaluation, HostReport, KnownSystem, Platform, ServiceManager, Specialisation, TestResult, TestRun, Vitals};
    shape!(Evaluation: Evaluation {commit: nixfleet_core::names::CommitId, system: Option<nixfleet_core::store_path::StorePath>, error: Option<String>, nixpkgs_date: Option<nixfleet_core::time::Moment>});
    implements!(Evaluation: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(HostReport: HostReport {commit: Option<nixfleet_core::names::CommitId>, git_error: Option<String>, evaluation: Option<nixfleet_core::report::Evaluation>, running_system: Option<nixfleet_core::store_path::StorePath>, boot_system: Option<nixfleet_core::store_path::StorePath>, failed_activation: Option<nixfleet_core::store_path::StorePath>, specialisation: Option<nixfleet_core::report::Specialisation>, previous_system: Option<nixfleet_core::store_path::StorePath>, systems: Vec<nixfleet_core::report::KnownSystem>, expected_agent: Option<nixfleet_core::identity::ExpectedAgent>, tests: Option<nixfleet_core::report::TestRun>, reboot_needed: bool, boot_id: Option<String>});
    let _ = HostReport::runs;
    let _ = HostReport::boots;
    let _ = HostReport::is_settled_on;
    let _ = HostReport::current_evaluation;
    implements!(HostReport: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(KnownSystem: KnownSystem {path: nixfleet_core::store_path::StorePath, generation: Option<u32>, commit: Option<nixfleet_core::names::CommitId>, installed_at: Option<nixfleet_core::time::Moment>});
    implements!(KnownSystem: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(Platform: Platform::Nixos {}, Platform::Darwin {}, Platform::HomeManager {}, Platform::Profile {}, Platform::Unknown {}; _);
    let _ = Platform::ALL;
    let _ = Platform::as_str;
    implements!(Platform: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(ServiceManager: ServiceManager::Systemd {}, ServiceManager::SystemdUser {}, ServiceManager::Launchd {}, ServiceManager::LaunchdUser {}, ServiceManager::None {}, ServiceManager::Unknown {}; _);
    let _ = ServiceManager::ALL;
    let _ = ServiceManager::as_str;
    implements!(ServiceManager: Clone + Copy + Debug + Default + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Specialisation: Specialisation {name: String, parent: nixfleet_core::store_path::StorePath});
    implements!(Specialisation: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(TestResult: TestResult {name: String, exit_code: i32, duration_ms: u64});
    implements!(TestResult: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(TestRun: TestRun {system: Option<nixfleet_core::store_path::StorePath>, finished_at: nixfleet_core::time::Moment, results: Vec<nixfleet_core::report::TestResult>});
    implements!(TestRun: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(Vitals: Vitals {load: Option<f32>, memory_percent: Option<u8>, disk_percent: Option<u8>});
    implements!(Vitals: Clone + Copy + Debug + Default + DeserializeOwned + PartialEq + Serialize);
}

fn nixfleet_core_request() {
    use nixfleet_core::request::{CommandKind, Request};
    shape!(CommandKind: CommandKind::Pull {}, CommandKind::Switch {}, CommandKind::PullSwitch {}, CommandKind::Test {}, CommandKind::Build {}, CommandKind::Rollback {}, CommandKind::RestartAgent {}, CommandKind::Reboot {}, CommandKind::Unknown {}; _);
    let _ = CommandKind::ALL;
    let _ = CommandKind::as_str;
    let _ = CommandKind::takes_commit;
    let _ = CommandKind::activates;
    let _ = CommandKind::restarts_agent;
    implements!(CommandKind: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Request: Request {command: nixfleet_core::request::CommandKind, force: bool, commit: Option<nixfleet_core::names::CommitId>, boot: bool, system: Option<nixfleet_core::store_path::StorePath>});
    let _ = Request::new;
    let _ = Request::flaw;
    implements!(Request: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
}

fn nixfleet_core_rollout() {
    use nixfleet_core::rollout::{MemberState, Plan, RolloutAction, RolloutState};
    shape!(MemberState: MemberState::Pending {}, MemberState::Waiting {}, MemberState::Switching {}, MemberState::Testing {}, MemberState::Passed {}, MemberState::Held {}, MemberState::Failed {}, MemberState::Withdrawn {}, MemberState::RollingBack {}, MemberState::RolledBack {}, MemberState::Unknown {}; _);
    let _ = MemberState::ALL;
    let _ = MemberState::as_str;
    implements!(MemberState: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Plan: Plan {canaries: u32, canary_hosts: Vec<String>, wave_size: Option<u32>, max_parallel: u32, soak_seconds: u64, test: bool, max_failures: u32});
    let _ = Plan::flaw;
    implements!(Plan: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(RolloutAction: RolloutAction::Pause {}, RolloutAction::Resume {}, RolloutAction::Cancel {}, RolloutAction::Rollback {}, RolloutAction::Unknown {}; _);
    let _ = RolloutAction::ALL;
    let _ = RolloutAction::as_str;
    implements!(RolloutAction: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(RolloutState: RolloutState::Running {}, RolloutState::Soaking {}, RolloutState::Paused {}, RolloutState::Halted {}, RolloutState::Completed {}, RolloutState::Cancelled {}, RolloutState::RollingBack {}, RolloutState::RolledBack {}, RolloutState::Unknown {}; _);
    let _ = RolloutState::ALL;
    let _ = RolloutState::as_str;
    implements!(RolloutState: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
}

fn nixfleet_core_selection() {
    use nixfleet_core::selection::{Selection};
    shape!(Selection: Selection {hosts: Vec<String>, tags: Vec<nixfleet_core::names::Tag>});
    let _ = Selection::is_empty;
    let _ = Selection::names;
    let _ = Selection::matcher;
    implements!(Selection: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Serialize);
}

fn nixfleet_core_state() {
    use nixfleet_core::state::{Action, Alternative, Code, State, Tone};
    shape!(Action: Action::Wait {}, Action::Kill {}, Action::Abort {}, Action::Ignore {}, Action::MarkOffline {}, Action::Unknown {}; _);
    let _ = Action::ALL;
    let _ = Action::as_str;
    implements!(Action: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Alternative: Alternative::PullFirst {}, Alternative::Force {}, Alternative::Rollback {}, Alternative::Cancel {}, Alternative::Unknown {}; _);
    let _ = Alternative::ALL;
    let _ = Alternative::as_str;
    implements!(Alternative: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Code: Code::Ok {}, Code::Outdated {}, Code::UnknownState {}, Code::Forced {}, Code::HostOffline {}, Code::CommandPending {}, Code::AlreadyCurrent {}, Code::GitOutdated {}, Code::Unsupported {}, Code::NoPreviousSystem {}, Code::RebootNotAllowed {}, Code::Queued {}, Code::Running {}, Code::Phase {}, Code::Notice {}, Code::Slow {}, Code::HardTimeout {}, Code::Stalled {}, Code::Retrying {}, Code::Recovered {}, Code::Orphaned {}, Code::Stuck {}, Code::GuardArmed {}, Code::PendingRestart {}, Code::Confirmed {}, Code::RollingBack {}, Code::ReconnectSlow {}, Code::ReconnectTimeout {}, Code::NotAcknowledged {}, Code::Extended {}, Code::KillRequested {}, Code::Verifying {}, Code::GoalAchieved {}, Code::GoalAchievedWithAgent {}, Code::GoalNotAchieved {}, Code::ExitNonzero {}, Code::Partial {}, Code::PartialGitOnly {}, Code::PartialSystemOnly {}, Code::RebootRequired {}, Code::ActivationFailed {}, Code::UnitsFailed {}, Code::TestsFailed {}, Code::NoContact {}, Code::RollbackFailed {}, Code::TestFailed {}, Code::TestPassed {}, Code::NoTests {}, Code::AgentFresh {}, Code::StaleBinaryDetected {}, Code::SuspiciousAgent {}, Code::Interrupted {}, Code::NotDelivered {}, Code::Killed {}, Code::Aborted {}, Code::Ignored {}, Code::MarkedOffline {}, Code::LateResult {}, Code::Restored {}, Code::Connected {}, Code::Disconnected {}, Code::Drift {}, Code::Rollout {}, Code::Unknown {}; _);
    let _ = Code::ALL;
    let _ = Code::as_str;
    implements!(Code: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(State: State::Validating {}, State::Blocked {}, State::Queued {}, State::Running {}, State::RunningWarning {}, State::TimeoutPending {}, State::AwaitingReconnect {}, State::Timeout {}, State::Verifying {}, State::Success {}, State::Partial {}, State::Failed {}, State::StaleBinary {}, State::Suspicious {}, State::RolledBack {}, State::Killed {}, State::Ignored {}, State::Unknown {}; _);
    let _ = State::ALL;
    let _ = State::as_str;
    let _ = State::is_final;
    let _ = State::needs_person;
    let _ = State::label;
    let _ = State::tone;
    implements!(State: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(Tone: Tone::Neutral {}, Tone::Busy {}, Tone::Good {}, Tone::Warning {}, Tone::Bad {}, Tone::Unknown {}; _);
    let _ = Tone::ALL;
    let _ = Tone::as_str;
    implements!(Tone: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
}

fn nixfleet_core_status() {
    use nixfleet_core::status::{Compartment, Health, HostStatus, Standing};
    shape!(Compartment: Compartment {status: nixfleet_core::status::Health, message: String});
    implements!(Compartment: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(Health: Health::Ok {}, Health::Outdated {}, Health::Error {}, Health::Unknown {}; _);
    let _ = Health::ALL;
    let _ = Health::as_str;
    implements!(Health: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
    shape!(HostStatus: HostStatus {git: nixfleet_core::status::Compartment, system: nixfleet_core::status::Compartment, agent: nixfleet_core::status::Compartment, tests: nixfleet_core::status::Compartment});
    let _ = HostStatus::of;
    let _ = HostStatus::is_deployed;
    let _ = HostStatus::standing;
    implements!(HostStatus: Clone + Debug + DeserializeOwned + Eq + PartialEq + Serialize);
    shape!(Standing: Standing::Current {}, Standing::Behind {}, Standing::Failing {}, Standing::Offline {}, Standing::Unknown {}; _);
    let _ = Standing::ALL;
    let _ = Standing::as_str;
    implements!(Standing: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
}

fn nixfleet_core_store_path() {
    use nixfleet_core::store_path::{StorePath};
    shape!(StorePath: StorePath {});
    let _ = StorePath::containing;
    let _ = StorePath::as_str;
    let _ = StorePath::as_path;
    let _ = StorePath::name;
    let _ = StorePath::short;
    implements!(StorePath: Clone + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Serialize);
}

fn nixfleet_core_time() {
    use nixfleet_core::time::{Moment};
    shape!(Moment: Moment {});
    let _ = Moment::from_millis;
    let _ = Moment::from_seconds;
    let _ = Moment::millis;
    let _ = Moment::timestamp;
    let _ = Moment::since;
    let _ = Moment::minus;
    implements!(Moment: Clone + Copy + Debug + Default + DeserializeOwned + Display + Eq + Hash + Ord + PartialEq + PartialOrd + Serialize);
}
