//! Time-based one-time codes, as authenticator apps make them.

use nixfleet_core::model::{names::Handle, time::Moment};
use nixfleet_protocol::api::{ScannableTotpOffer, TotpOffer};
use nixfleet_support::secret;
use qrcode::{QrCode, render::svg};
use subtle::ConstantTimeEq;
use totp_rs::{Algorithm, Secret, TOTP};

use crate::store::{Result, Store};

const STEP_SECONDS: u64 = 30;

pub fn offer(account: &Handle) -> TotpOffer {
    let secret = generator(secret::random::<20>().to_vec()).get_secret_base32();
    let url = format!("otpauth://totp/NixFleet:{account}?secret={secret}&issuer=NixFleet");
    TotpOffer { secret, url }
}

pub fn with_qr_code(offer: TotpOffer) -> ScannableTotpOffer {
    let code = QrCode::new(&offer.url).expect("a handle is short, and a QR code holds 2,331 bytes");
    ScannableTotpOffer { qr_svg: code.render::<svg::Color<'_>>().build(), offer }
}

/// Checks a code and uses it up, so that someone who has seen it cannot use it too.
pub fn spend(
    store: &Store,
    account: &Handle,
    secret: &str,
    code: &str,
    now: Moment,
) -> Result<bool> {
    step_of(secret, code, now).map_or(Ok(false), |step| store.spend_totp_step(account, step))
}

/// The time step that a code belongs to, allowing one step of clock error either way.
fn step_of(secret: &str, code: &str, now: Moment) -> Option<u64> {
    let generator = generator(Secret::Encoded(secret.to_owned()).to_bytes().ok()?);
    let code = code.replace(' ', "");
    let step = now.since(Moment::default()).as_secs() / STEP_SECONDS;
    (step.saturating_sub(1)..=step + 1).find(|step| {
        generator.generate(step * STEP_SECONDS).as_bytes().ct_eq(code.as_bytes()).into()
    })
}

fn generator(secret: Vec<u8>) -> TOTP {
    TOTP::new_unchecked(Algorithm::SHA1, 6, 0, STEP_SECONDS, secret)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The SHA-1 test key of RFC 6238, whose code at second 1111111109 ends in these digits.
    const KEY: &str = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
    const CODE: &str = "081 804";

    #[test]
    fn a_code_counts_for_one_step_either_way() {
        let at = |offset: i64| step_of(KEY, CODE, Moment::from_seconds(1_111_111_109 + offset));
        let step = Some(1_111_111_109 / STEP_SECONDS);
        assert_eq!([at(-60), at(-30), at(0), at(30), at(60)], [None, step, step, step, None]);
    }
}
