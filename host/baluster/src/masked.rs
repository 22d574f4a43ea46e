//! Masks a text for a call that the host makes itself, and restores the answer.

use std::fmt;

use baluster_chat::hooks::{Kind, Segment};
use baluster_chat::{Error, Role, RuleCount};

use crate::boundary::Baluster;
use crate::guard::Masks;
use crate::sample::{Sample, SampleRequest};

/// Some texts with placeholders, and the values that those stand for. The values are nowhere else.
#[non_exhaustive]
pub struct Masked {
    /// The sample's texts, masked.
    pub texts: Vec<String>,
    /// What the plugins did.
    pub findings: Vec<RuleCount>,
    masks: Masks,
}

impl Masked {
    /// Puts the real values back in a text. A placeholder of any other call stays as it is.
    pub fn restore(&self, text: &str) -> String {
        self.masks.release(&Segment::new(Role::Assistant, Kind::Text, ""), &mut text.into(), false)
    }
}

/// The values are left out.
impl fmt::Debug for Masked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Masked").field("findings", &self.findings).finish_non_exhaustive()
    }
}

impl Baluster {
    /// Runs the request hooks on a sample's texts, with every mask restorable. A block is an error.
    ///
    /// Placeholders are the same from call to call only if some plugin has `restore = true`.
    pub async fn mask(&self, sample: &Sample) -> Result<Masked, Error> {
        let record = self.open_record("mask");
        let masking = async {
            let mut guard = self.guard(&record, sample.caller.clone(), sample.model.clone())?;
            record.admit()?;
            guard.restore_all();
            let mut request = SampleRequest::new(sample)?;
            let passages =
                Vec::from_iter(guard.inspect_request(&mut request).await?.0.into_passages());
            let own = passages[request.history(&passages).1..].iter();
            let texts = own.map(|passage| passage.text.as_str().into()).collect();
            Ok(Masked { texts, findings: record.findings(), masks: guard.into_masks() })
        };
        let result = masking.await;
        record.end(result.as_ref().map(drop));
        record.close();
        result
    }
}
