//! What goes wrong between a host and a server.

use crate::diagnosis::{
    failure::Cause,
    rule::{EVALUATION, GIT_OR_NIX, NIX, Rule, Voice},
};

/// A derivation has failed to download what it builds from, with nixpkgs' curl or with Nix's own.
pub const SOURCE_OUT_OF_REACH: &str = "> *error: *download";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    Rule::new(Cause::RateLimited, GIT_OR_NIX, &[
        "returned error: 429", "http error 429", "api rate limit exceeded",
    ])
    .says("a server limits how often this host may ask")
    .hint("Wait, or roll out to fewer hosts at once. GitHub allows far more with a token: set \
           `repo.access_tokens_file` to a file with the line `github.com=TOKEN`."),

    Rule::new(Cause::GitAuthentication, NIX, &[
        "unable to download*http error 401", "unable to download*http error 403",
        "unable to download*github.com*http error 404", "unable to download*/api/v4/*http error 404",
    ])
    .hint("If that input is private, set `repo.access_tokens_file` to a file with a line such as \
           `github.com=TOKEN`, with a token that has not expired. Otherwise check the input's URL."),

    Rule::new(Cause::Clock, GIT_OR_NIX, &["certificate has expired", "certificate is not yet valid"])
    .says("a server's TLS certificate is not valid at this host's date")
    .hint("Run `date` on the host. If it is wrong, turn on time synchronisation. If it is right, \
           the server's owner must renew the certificate."),

    Rule::new(Cause::Certificate, GIT_OR_NIX, &[
        "certificate verification failed", "ssl certificate problem", "ssl peer certificate",
        "certificate subject name", "problem with the ssl ca cert", "x509: certificate",
    ])
    .says("a server's TLS certificate is not trusted")
    .hint("Check the host's clock. For a private certificate authority, add it to the system's \
           trust store (`security.pki.certificateFiles`), which git and Nix read."),

    Rule::new(Cause::Network, GIT_OR_NIX, &[
        "could not resolve proxy", "couldn't resolve proxy", "connect tunnel failed",
        "from proxy after connect",
    ])
    .hint("The proxy is in the way. Check the address and login in the service's `HTTPS_PROXY` \
           (`networking.proxy` on NixOS), or list that server in `NO_PROXY`."),

    Rule::new(Cause::Network, GIT_OR_NIX, &[
        "could not resolve host", "couldn't resolve host", "unable to look up", "dial tcp: lookup",
    ])
    .hint("Check that name, and the host's DNS. `nixfleet-agent doctor` on the host tests it."),

    Rule::new(Cause::Network, GIT_OR_NIX, &["returned error: 5", "http error 5", "batch response: *server error"])
    .hint("The host reached that server, and the server is failing. Ask again once it is back."),

    Rule::new(Cause::Network, GIT_OR_NIX, &[
        "failed to connect to", "couldn't connect to server", "could not connect to server",
        "connect to host * port", "unable to connect to", "connection reset by",
        "connection closed by", "connection timed out", "operation timed out", "timeout was reached",
        "network is unreachable", "no route to host", "empty reply from server",
        "server returned nothing", "rpc failed", "fatal: early eof", "remote end hung up unexpectedly",
        "unexpected disconnect", "timeout, server * not responding", "failure when receiving data",
        "transferred a partial file", "transfer closed with", "ssl connect error",
        "gnutls_handshake() failed", "packet write*failed", "unable to write to remote",
        "dial tcp ",
    ])
    .hint("Check that the server is up, and the host's route to it, its firewall and \
           `HTTPS_PROXY`. `nixfleet-agent doctor` on the host tests the way to the repository."),

    Rule::new(Cause::Network, EVALUATION, &["unrecognized archive format"])
    .says("a server sent something else in place of an input's archive")
    .hint("A proxy or a network's login page may have answered for it. Otherwise check the \
           input's URL."),

    Rule::new(Cause::MissingSource, NIX, &["returned error: 404", "http error 404"])
    .only_from(&[Voice::Builder])
    .along_with(SOURCE_OUT_OF_REACH)
    .hint("That source has moved or is gone. Correct its URL, or update the input that names it."),

    Rule::new(Cause::Network, NIX, &[
        "curl: (6) ", "curl: (7) ", "curl: (28) ", "curl: (56) ", "curl: (22) *error: 5",
        "error: unable to download",
    ])
    .only_from(&[Voice::Builder])
    .along_with(SOURCE_OUT_OF_REACH)
    .hint("A source could not be downloaded. Check its server, the host's network, and the \
           `HTTPS_PROXY` of the Nix daemon."),

    // Git ends most failures with this, so it counts only when nothing above has said more.
    Rule::new(Cause::Network, GIT_OR_NIX, &["could not read from remote repository"])
    .says("the git server closed the connection without an answer")
    .hint("Check that the server is up, and `repo.url`. `nixfleet-agent doctor` on the host \
           tries it again."),
];
