// The parts of `nixfleet-protocol` that the page reads. Times are RFC 3339 strings.

/** @typedef {"neutral" | "busy" | "good" | "warning" | "bad"} Tone */
/** @typedef {"viewer" | "operator" | "admin"} Role */
/** @typedef {{ name: string, role: Role, has_password: boolean, totp: boolean }} Session */
/** @typedef {{ name: string, role: Role, totp: boolean, created_at: string }} User */
/** @typedef {{ name: string, role: Role, created_at: string, expires_at: string | null }} Token */
/**
 * @typedef {{
 *   timestamp: string, actor: string, address: string | null, action: string, subject: string,
 * }} AuditEntry
 */
/** @template T @typedef {{ items: T[], next: number | null }} Paged */

/** @typedef {{ id: string, subject: string, author: string, committed_at: string }} Commit */
/** @typedef {{ name: string, address: string, first_seen: string }} NameConflict */
/**
 * @typedef {{
 *   version: string, repo_url: string | null, branch: string | null,
 *   target: Commit | null, target_error: string | null, conflicts: NameConflict[],
 * }} Fleet
 */

/** @typedef {{ status: string, message: string }} Compartment */
/**
 * @typedef {{
 *   load: number | null, memory_percent: number | null, disk_percent: number | null,
 * }} Vitals
 */
/**
 * @typedef {{
 *   name: string, online: boolean, standing: string, platform: string, tags: string[],
 *   commit: string | null, commits_behind: number | null, running_system: string | null,
 *   git: Compartment, system: Compartment, agent: Compartment, tests: Compartment,
 *   reboot_needed: boolean, nixpkgs_date: string | null, vitals: Vitals,
 *   last_seen: string | null, command: CommandSummary | null,
 * }} Host
 */
/**
 * @typedef {{
 *   path: string, generation: number | null, commit: string | null, installed_at: string | null,
 * }} KnownSystem
 */
/** @typedef {{ name: string, exit_code: number, duration_ms: number }} TestResult */
/**
 * @typedef {Host & {
 *   identity: {
 *     version: string, source_commit: string, store_path: string | null, binary_hash: string,
 *   },
 *   expected_agent: { store_path: string | null, source_commit: string } | null,
 *   expected_system: string | null, boot_system: string | null, previous_system: string | null,
 *   specialisation: { name: string, parent: string } | null, systems: KnownSystem[],
 *   test_run: { system: string | null, finished_at: string, results: TestResult[] } | null,
 *   commands: string[], blamed_commit: string | null, revoked: boolean,
 * }} HostDetail
 */

/**
 * @typedef {{
 *   command: string, force?: boolean, boot?: boolean, commit?: string | null, system?: string,
 * }} Request
 */
/** @typedef {{ current: number, total: number, description: string }} Progress */
/** @typedef {{ valid: boolean, code: string, message: string }} Check */
/** @typedef {{ name: string, before: string[], after: string[] }} PackageChange */
/**
 * @typedef {{
 *   added: PackageChange[], removed: PackageChange[], changed: PackageChange[], rebuilt: number,
 *   size_before: number, size_after: number, reboot_needed: boolean, omitted: number,
 *   units: Record<"stop" | "start" | "restart" | "reload", string[]> | null,
 * }} SystemDiff
 */
/**
 * @typedef {{
 *   id: string, command: string, state: string, final: boolean, label: string, tone: Tone,
 *   code: string, message: string, phase: string | null, progress: Progress | null,
 *   stalled_since: string | null, created_at: string, finished_at: string | null,
 * }} CommandSummary
 */
/**
 * @typedef {CommandSummary & {
 *   revision: number, host: string, requested_by: string, rollout: string | null,
 *   force: boolean, boot: boolean, commit: string | null, system: string | null,
 *   hint: string | null, cause: string | null, error_lines: string[], exit_code: number | null,
 *   detail: string | null,
 *   phases: { phase: string, started_at: string, duration_ms: number | null }[],
 *   pre_check: Check, post_check: Check | null, tests: TestResult[],
 *   failed_units: { name: string, log: string[] }[], diff: SystemDiff | null,
 *   started_at: string | null, deadline: string | null, guard_deadline: string | null,
 *   actions: string[], kill_needs_force: boolean, alternatives: string[],
 *   likely_causes: string[], host_commands: string[],
 * }} Command
 */
/** @typedef {{ first: number, next: number, text: string, done: boolean }} OutputLines */
/**
 * @typedef {{
 *   timestamp: string, level: string, host_id: string | null, command_id: string | null,
 *   state: string | null, topic: string, code: string, message: string,
 * }} LogEntry
 */

/**
 * @typedef {{
 *   canaries: number, canary_hosts: string[], wave_size: number | null, max_parallel: number,
 *   soak_seconds: number, test: boolean, max_failures: number,
 * }} Plan
 */
/**
 * @typedef {{
 *   id: string, revision: number, commit: string, state: string, label: string, tone: Tone,
 *   message: string, requested_by: string, created_at: string, wave: number, waves: number,
 *   soak_until: string | null, counts: Record<string, number>, actions: string[],
 * }} RolloutSummary
 */
/**
 * @typedef {{
 *   host: string, wave: number, state: string, message: string, command: string | null,
 * }} Member
 */
/** @typedef {RolloutSummary & { plan: Plan, members: Member[] }} Rollout */

/**
 * @typedef {{
 *   seq: number, now: string, fleet: Fleet, hosts: Host[], rollouts: RolloutSummary[],
 * }} Snapshot
 */
/**
 * @typedef {{
 *   seq: number, fleet?: Fleet, hosts?: Host[], removed_hosts?: string[],
 *   vitals?: [string, Vitals][], commands?: Command[], rollouts?: RolloutSummary[],
 *   state_machine_log?: LogEntry[],
 * }} Delta
 */

export {};
