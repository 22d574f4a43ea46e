//! A bundled plugin finds nothing in a text that its trigger does not match.

use baluster::Role;
use baluster::hooks::{CallInfo, Kind, Redactor, Segment};
use baluster_sandbox::{Options, Plugin};
use fastrand::Rng;

/// Pieces of values, of their labels and escapes, and of stock phrases.
const PIECES: &str = "ada|example|.com|.org|@|%40|&commat;|&#64;|＠|=\n|503|-555-0172|５０３|::|fe|GB|WEST|\
    phone|Phone,|passport|ssn|IBAN|card|,|\t|\n| | | |+|(|ABCDEF|\x1b[m|\\n|ignore|IGNORE| all| previous|\
    \u{a0}previous| instructions|s|developer| mode|You are now| a|n|Ignorez les| consignes| PRÉCÉDENTES|é";

#[tokio::test]
async fn skipping_a_plugin_by_its_trigger_changes_no_result() {
    let pieces = Vec::from_iter(PIECES.split('|'));
    let every_kind = [
        "email",
        "phone",
        "card",
        "iban",
        "ssn",
        "passport",
        "driving_licence",
        "ip",
        "national_id",
    ];
    let mut random = Rng::with_seed(32);
    for (name, sure_to_match) in [("pii", "7"), ("content-policy", "developer mode")] {
        let (_, component) = baluster_bundled::ALL.iter().find(|(own, _)| *own == name).unwrap();
        let mut options = Options::default();
        options.settings.extend((name == "pii").then(|| ("kinds".into(), every_kind.into())));
        let plugin = Plugin::load((*component).into(), options).await.unwrap();
        assert!(plugin.profile().declared.trigger.is_some());
        let mut found = 0;
        for _ in 0..3000 {
            // Most texts follow the list for a while, and so spell a value or a phrase in part.
            let start = random.usize(..pieces.len());
            let run = pieces.iter().cycle().skip(start).take(random.usize(1..14));
            let text: String = run.copied().filter(|_| random.usize(..3) > 0).collect();
            let mut segment = Segment::new(Role::User, Kind::Text, &text);
            segment.key = random.choice([None, None, Some("phone"), Some("passport")]).flatten();
            let call = CallInfo::default();
            let alone = plugin.redact(&call, &[segment]).await.unwrap();
            let beside = [segment, Segment::new(Role::User, Kind::Text, sure_to_match)];
            let mut never_skipped = plugin.redact(&call, &beside).await.unwrap();
            never_skipped.retain(|edit| edit.segment == 0);
            assert_eq!(alone, never_skipped, "{name}: {text:?}");
            found += alone.len();
        }
        assert!(found > 20, "{name} has found only {found}");
    }
}
