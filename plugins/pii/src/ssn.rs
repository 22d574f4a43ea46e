//! US Social Security numbers.

use crate::cues::{Cues, Topic};
use crate::number::{Figures, Joint, leading};

/// The end of the SSN with which these figures start.
pub(crate) fn end(figures: &Figures, cues: &Cues<'_>) -> Option<usize> {
    let number =
        figures.numbers().find(|number| number.digits.len() == 9 && number.groups.len() <= 3)?;
    let value = leading(number.digits, 9);
    let (area, group, serial) = (value / 1_000_000, value / 10_000 % 100, value % 10_000);
    if figures.has_plus
        || number.has_brackets()
        || matches!(area, 0 | 666)
        || group == 0
        || serial == 0
    {
        return None;
    }
    let stands_alone = figures.length_before.is_none() && number.rest.is_empty();
    let is_evident = match (number.shape(), number.joint()) {
        (0x324, Some(Joint::Dash)) => true,
        (0x324, Some(Joint::Space)) => stands_alone,
        _ => false,
    };
    let is_ssn = match cues.label() {
        // Areas from 900 on are taxpayer numbers, which people give in place of an SSN.
        Some(Topic::Ssn) => true,
        Some(Topic::Phone) => false,
        Some(Topic::Reference) => is_evident && cues.within(Topic::Ssn, 8),
        _ if is_evident && area < 900 => true,
        None => matches!(number.shape(), 0x324 | 0x9) && cues.within(Topic::Ssn, 8),
        Some(_) => false,
    };
    is_ssn.then_some(number.end)
}
