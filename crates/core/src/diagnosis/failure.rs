//! Why a job failed, and what to do about it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    pub enum Cause {
        GitAuthentication = "git_authentication",
        UnknownHostKey = "unknown_host_key",
        MissingRepository = "missing_repository",
        MissingBranch = "missing_branch",
        MissingFlake = "missing_flake",
        MissingAttribute = "missing_attribute",
        LockFileOutdated = "lock_file_outdated",
        EvaluationError = "evaluation_error",
        DerivationFailed = "derivation_failed",
        HashMismatch = "hash_mismatch",
        DiskFull = "disk_full",
        OutOfMemory = "out_of_memory",
        ActivationLockHeld = "activation_lock_held",
        Network = "network",
        Certificate = "certificate",
        SecretDecryption = "secret_decryption",
        FilesInTheWay = "files_in_the_way",
        AppManagement = "app_management",
        FullDiskAccess = "full_disk_access",
        /// A step of an activation called `sudo`, and nobody was there to answer.
        PasswordNeeded = "password_needed",
        Bootloader = "bootloader",
        PreSwitchCheck = "pre_switch_check",
        MissingProgram = "missing_program",
        /// A network step showed no sign of life, however often it was tried.
        Stalled = "stalled",
        NotOnBranch = "not_on_branch",
        UnsignedCommit = "unsigned_commit",
        UnknownSigner = "unknown_signer",
        OlderCommit = "older_commit",
        RemovesAgent = "removes_agent",
        /// The system to roll back to is not one that the host has had, or is gone.
        UnknownSystem = "unknown_system",
        /// The host's own configuration forbids the command.
        NotAllowed = "not_allowed",
        /// Another job is still alive on the host.
        Busy = "busy",
        /// The runner could not be started apart from the agent.
        LaunchFailed = "launch_failed",
        /// The system has the host name of another machine.
        WrongHost = "wrong_host",
        /// A part of NixOS's activation script failed, for a reason that has no cause of its own.
        ActivationScript = "activation_script",
        /// systemd would not try to start a target.
        TargetRefused = "target_refused",
        EmergencyMode = "emergency_mode",
        /// A unit failed without which the next boot would not finish.
        NeededForBoot = "needed_for_boot",
    } else Unknown
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub cause: Cause,
    /// One sentence that says what failed.
    pub message: String,
    pub hint: Option<String>,
    /// The tool's own last error lines.
    #[serde(default)]
    pub lines: Vec<String>,
}
