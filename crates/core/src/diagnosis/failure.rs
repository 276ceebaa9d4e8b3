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
        /// A health check did not pass on the new system.
        CheckFailed = "check_failed",
        /// Only a reboot can apply the system, so it cannot be tried.
        NeedsReboot = "needs_reboot",

        /// The flake reads something that is not in the commit, such as `<nixpkgs>`.
        ImpureEvaluation = "impure_evaluation",
        MissingFile = "missing_file",
        InfiniteRecursion = "infinite_recursion",
        FailedAssertion = "failed_assertion",
        UnknownOption = "unknown_option",
        InvalidOption = "invalid_option",
        ConflictingDefinitions = "conflicting_definitions",
        UnfreePackage = "unfree_package",
        InsecurePackage = "insecure_package",
        BrokenPackage = "broken_package",
        UnsupportedPackage = "unsupported_package",
        RemovedPackage = "removed_package",
        /// Two packages in one environment have a file of the same name.
        FileCollision = "file_collision",
        /// What a derivation downloads is no longer at its address.
        MissingSource = "missing_source",
        MissingInput = "missing_input",

        MissingSubmodule = "missing_submodule",
        /// The host has a Git LFS pointer, and not the file that it stands for.
        LfsPointer = "lfs_pointer",
        EncryptedFile = "encrypted_file",
        /// A file is stored through a git filter that the host cannot run.
        GitFilter = "git_filter",

        CacheUnavailable = "cache_unavailable",
        /// A binary cache wants a login, or there is none at that address.
        CacheRefused = "cache_refused",
        CacheSignature = "cache_signature",
        CacheDamaged = "cache_damaged",
        RateLimited = "rate_limited",
        /// A certificate is not valid at what the host takes for the time.
        Clock = "clock",

        /// A signal that the agent did not send ended a program.
        Killed = "killed",
        ResourceLimit = "resource_limit",
        NotWritable = "not_writable",
        NixDaemon = "nix_daemon",
        NixTooOld = "nix_too_old",
        NixSettings = "nix_settings",
        StoreLocked = "store_locked",
        StoreDamaged = "store_damaged",
        NoBuilder = "no_builder",
        BuildTimeout = "build_timeout",

        /// The host was sent no manifest that names its system at that commit.
        MissingManifest = "missing_manifest",
        /// A manifest's signature does not fit its text, or is not a manifest's.
        AlteredManifest = "altered_manifest",
        /// A manifest is well signed, by a key that the host does not list.
        ForeignManifest = "foreign_manifest",
        /// A manifest is older than the one that is deployed.
        ReplayedManifest = "replayed_manifest",
        /// The manifest has an error in place of the host's system.
        PublishFailed = "publish_failed",
        /// None of the host's binary caches has a path of a published system.
        NotInCache = "not_in_cache",
    } else Unknown
}

impl Cause {
    /// Whether Nix would fail so on a sound host too. Nothing else may be held against a commit.
    pub const fn lies_in_the_commit(self) -> bool {
        matches!(
            self,
            Self::MissingFlake
                | Self::MissingAttribute
                | Self::LockFileOutdated
                | Self::EvaluationError
                | Self::ImpureEvaluation
                | Self::MissingFile
                | Self::InfiniteRecursion
                | Self::FailedAssertion
                | Self::UnknownOption
                | Self::InvalidOption
                | Self::ConflictingDefinitions
                | Self::UnfreePackage
                | Self::InsecurePackage
                | Self::BrokenPackage
                | Self::UnsupportedPackage
                | Self::RemovedPackage
                | Self::LfsPointer
                | Self::EncryptedFile
                | Self::DerivationFailed
                | Self::FileCollision
                | Self::HashMismatch
                | Self::MissingSource
        )
    }

    pub const fn lies_in_a_cache(self) -> bool {
        matches!(
            self,
            Self::CacheUnavailable | Self::CacheRefused | Self::CacheSignature | Self::CacheDamaged
        )
    }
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
