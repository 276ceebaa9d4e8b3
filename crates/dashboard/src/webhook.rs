//! Whether a push webhook comes from a forge that knows the secret.
//!
//! The body is never parsed. A webhook only makes the dashboard look at its own repository, so one
//! that is replayed, or is about another branch, changes nothing.

use axum::http::HeaderMap;
use hmac::{Hmac, Mac};
use nixfleet_support::secret::Secret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// Headers with the body's HMAC-SHA-256 in hex, and what comes before the digits.
const SIGNATURES: [(&str, &str); 3] =
    [("x-hub-signature-256", "sha256="), ("x-gitea-signature", ""), ("x-forgejo-signature", "")];

/// GitLab sends the secret itself.
const TOKEN: &str = "x-gitlab-token";

pub fn verify(headers: &HeaderMap, body: &[u8], secret: &Secret) -> bool {
    let secret = secret.expose().as_bytes();
    let is_signed = |&(name, prefix): &(&str, &str)| {
        let digits = headers.get(name).and_then(|it| it.as_bytes().strip_prefix(prefix.as_bytes()));
        digits.and_then(|it| hex::decode(it).ok()).is_some_and(|signature| {
            Hmac::<Sha256>::new_from_slice(secret)
                .is_ok_and(|mac| mac.chain_update(body).verify_slice(&signature).is_ok())
        })
    };
    // Digests are compared, so that the time taken does not tell the secret's length either.
    let is_secret = |token: &[u8]| bool::from(Sha256::digest(token).ct_eq(&Sha256::digest(secret)));
    SIGNATURES.iter().any(is_signed)
        || headers.get(TOKEN).is_some_and(|it| is_secret(it.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    // The second test case of RFC 4231.
    const SECRET: &str = "Jefe";
    const BODY: &str = "what do ya want for nothing?";
    const SIGNATURE: &str = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";

    fn accepts(header: &'static str, value: &str, body: &str) -> bool {
        let mut headers = HeaderMap::new();
        headers.insert(header, value.parse().unwrap());
        verify(&headers, body.as_bytes(), &Secret::new(SECRET.to_owned()))
    }

    #[test]
    fn each_forge_is_accepted() {
        assert!(accepts("x-hub-signature-256", &format!("sha256={SIGNATURE}"), BODY));
        assert!(accepts("x-gitea-signature", SIGNATURE, BODY));
        assert!(accepts("x-forgejo-signature", SIGNATURE, BODY));
        assert!(accepts("x-gitlab-token", SECRET, BODY));
    }

    #[test]
    fn anything_less_is_refused() {
        assert!(!accepts("x-gitea-signature", SIGNATURE, "another body"));
        assert!(!accepts("x-hub-signature-256", SIGNATURE, BODY));
        assert!(!accepts("x-github-event", "push", BODY));
        for wrong in ["", &SIGNATURE[..32], SECRET] {
            assert!(!accepts("x-gitea-signature", wrong, BODY), "{wrong:?}");
        }
        for wrong in ["", "Jef", "Jefe2", SIGNATURE] {
            assert!(!accepts("x-gitlab-token", wrong, BODY), "{wrong:?}");
        }
    }
}
