//! Connects the SDK's traits to the generated bindings. Only [`export!`](crate::export) names it.
//!
//! Each hook is generated from a world of its own, so that a component exports just the hooks
//! that it implements. The linker merges the worlds.
#![allow(missing_docs)]

use std::cell::OnceCell;
use std::marker::PhantomData;
use std::thread::LocalKey;

use self::AnswerGuardrail::exports::baluster::plugin::answer_guardrail;
use self::Extractor::exports::baluster::plugin::extractor;
use self::Redactor::exports::baluster::plugin::request_redactor;
use self::RequestGuardrail::exports::baluster::plugin::request_guardrail;
use self::ToolCallGuardrail::exports::baluster::plugin::tool_call_guardrail;
use self::ToolPolicy::exports::baluster::plugin::tool_policy;
use self::base::baluster::plugin::call::declare;
use self::base::baluster::plugin::types;
use self::base::exports::baluster::plugin::lifecycle;
use crate::{
    Call, Decision, Edit, Extraction, File, Hook, Kind, Piece, Plugin, Reading, Role, Segment,
    Tool, ToolCall, Verdict,
};

#[allow(unsafe_code, clippy::all, reason = "generated bindings")]
pub mod base {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package baluster:sdk; world core { include baluster:plugin/base@0.1.2; import baluster:plugin/types@0.1.2; }",
        world: "baluster:sdk/core",
        generate_all,
        generate_unused_types: true,
        pub_export_macro: true,
        export_macro_name: "export_base",
    });
}

macro_rules! hook_bindings {
    ($hook:ident, $macro:ident, $macro_name:literal, $world:literal, $wit:literal) => {
        #[allow(non_snake_case, unsafe_code, clippy::all, reason = "generated bindings")]
        pub mod $hook {
            wit_bindgen::generate!({
                path: "wit",
                inline: $wit,
                world: $world,
                with: { "baluster:plugin/types@0.1.2": crate::guest::base::baluster::plugin::types },
                generate_all,
                pub_export_macro: true,
                export_macro_name: $macro_name,
            });
            pub use $macro as export;
        }
    };
}

hook_bindings!(
    Redactor,
    export_redactor,
    "export_redactor",
    "baluster:sdk/redactor",
    "package baluster:sdk; world redactor { export baluster:plugin/request-redactor@0.1.2; }"
);
hook_bindings!(
    RequestGuardrail,
    export_request,
    "export_request",
    "baluster:sdk/request",
    "package baluster:sdk; world request { export baluster:plugin/request-guardrail@0.1.2; }"
);
hook_bindings!(
    AnswerGuardrail,
    export_answer,
    "export_answer",
    "baluster:sdk/answer",
    "package baluster:sdk; world answer { export baluster:plugin/answer-guardrail@0.1.2; }"
);
hook_bindings!(
    ToolPolicy,
    export_tools,
    "export_tools",
    "baluster:sdk/tools",
    "package baluster:sdk; world tools { export baluster:plugin/tool-policy@0.1.2; }"
);
hook_bindings!(
    ToolCallGuardrail,
    export_calls,
    "export_calls",
    "baluster:sdk/calls",
    "package baluster:sdk; world calls { export baluster:plugin/tool-call-guardrail@0.1.2; }"
);
hook_bindings!(
    Extractor,
    export_files,
    "export_files",
    "baluster:sdk/files",
    "package baluster:sdk; world files { import baluster:plugin/types@0.1.2; export baluster:plugin/extractor@0.1.2; }"
);

/// What the macro knows about a plugin.
pub trait Export {
    type Plugin: Plugin;
    const NAME: &str;
    const VERSION: &str;
    const HOOKS: &[Hook];
    /// The answer guardrail's `READING` and `READS_RESTORED`.
    fn reading() -> (Reading, bool);
    fn configured() -> &'static LocalKey<OnceCell<Self::Plugin>>;
}

pub struct Component<E>(PhantomData<E>);

impl<E: Export> Component<E> {
    fn run<T>(hook: impl FnOnce(&E::Plugin, &Call) -> crate::Result<T>) -> Result<T, String> {
        E::configured().with(|plugin| {
            let plugin = plugin.get().ok_or("the plugin was not configured")?;
            hook(plugin, &Call::default()).map_err(|error| error.to_string())
        })
    }
}

impl<E: Export> lifecycle::Guest for Component<E> {
    fn describe() -> lifecycle::Description {
        let schema = schemars::schema_for!(<E::Plugin as Plugin>::Settings);
        lifecycle::Description {
            name: E::NAME.into(),
            version: E::VERSION.into(),
            settings_schema: schema.as_value().to_string(),
        }
    }

    fn configure(settings: String) -> Result<lifecycle::Activation, Vec<String>> {
        let settings =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&settings))
                .map_err(|error| vec![error.to_string()])?;
        let plugin = E::Plugin::configure(settings).map_err(|faults| faults.0)?;
        let used = E::HOOKS.iter().filter(|hook| plugin.uses(**hook));
        let hooks = used.map(|hook| interface(*hook).into()).collect();
        let (reading, reads_restored) = E::reading();
        let traits = [
            ("judges-messages-alone", plugin.judges_messages_alone()),
            ("judges-tools-alone", plugin.judges_tools_alone()),
            ("judges-first", plugin.judges_first()),
            ("reads-restored", reads_restored),
        ];
        for (name, _) in traits.into_iter().filter(|(_, holds)| *holds) {
            declare(name);
        }
        if let Some(pattern) = plugin.trigger() {
            declare(&format!("trigger:{pattern}"));
        }
        E::configured().with(|configured| drop(configured.set(plugin)));
        let reading = match reading {
            Reading::Incremental => "incremental",
            Reading::Window => "window",
            Reading::Whole => "whole",
        };
        Ok(lifecycle::Activation { hooks, reading: reading.into() })
    }
}

impl<E: Export<Plugin: crate::Redactor>> request_redactor::Guest for Component<E> {
    fn redact(segments: Vec<types::Segment>) -> Result<Vec<types::Edit>, String> {
        let segments = lift_segments(segments);
        Self::run(|plugin, call| crate::Redactor::redact(plugin, call, segments)).map(lower_edits)
    }
}

impl<E: Export<Plugin: crate::RequestGuardrail>> request_guardrail::Guest for Component<E> {
    fn check_request(segments: Vec<types::Segment>) -> Result<types::Verdict, String> {
        let segments = lift_segments(segments);
        Self::run(|plugin, call| crate::RequestGuardrail::check_request(plugin, call, segments))
            .map(lower_verdict)
    }
}

impl<E: Export<Plugin: crate::AnswerGuardrail>> answer_guardrail::Guest for Component<E> {
    fn check_answer(
        pieces: Vec<answer_guardrail::Piece>,
    ) -> Result<answer_guardrail::Review, String> {
        let lift = |(index, piece): (usize, answer_guardrail::Piece)| Piece {
            segment: lift_segment((index, piece.segment)),
            context: piece.context,
            starts_here: piece.starts_here,
            more_follows: piece.more_follows,
        };
        let pieces: &mut [Piece] = Vec::leak(pieces.into_iter().enumerate().map(lift).collect());
        add_paths(pieces.iter_mut().map(|piece| &mut piece.segment));
        let review =
            Self::run(|plugin, call| crate::AnswerGuardrail::check_answer(plugin, call, pieces))?;
        let lower =
            |(piece, offset)| answer_guardrail::Hold { piece: piece as u32, offset: offset as u32 };
        Ok(answer_guardrail::Review {
            verdict: lower_verdict(review.verdict),
            edits: lower_edits(review.edits),
            holds: review.holds.into_iter().map(lower).collect(),
        })
    }
}

impl<E: Export<Plugin: crate::ToolPolicy>> tool_policy::Guest for Component<E> {
    fn judge_tools(
        tools: Vec<tool_policy::Tool>,
        segments: Vec<types::Segment>,
    ) -> Result<Vec<tool_policy::Decision>, String> {
        let segments = lift_segments(segments);
        Self::run(|plugin, call| {
            let judge = |tool: tool_policy::Tool| {
                let tool = Tool { name: tool.name, run_by_provider: tool.executor != "client" };
                Ok(match crate::ToolPolicy::judge_tool(plugin, call, &tool, segments)? {
                    Decision::Allow => tool_policy::Decision::Allow,
                    Decision::Confirm => tool_policy::Decision::Confirm,
                    Decision::Deny => tool_policy::Decision::Deny,
                })
            };
            tools.into_iter().map(judge).collect()
        })
    }
}

impl<E: Export<Plugin: crate::ToolCallGuardrail>> tool_call_guardrail::Guest for Component<E> {
    fn check_tool_call(made: tool_call_guardrail::ToolCall) -> Result<types::Verdict, String> {
        let made = ToolCall::new(made.name, made.arguments);
        let verdict = Self::run(|plugin, call| {
            crate::ToolCallGuardrail::check_tool_call(plugin, call, &made)
        })?;
        if matches!(verdict, Verdict::Ask { .. }) {
            base::baluster::plugin::call::ask();
        }
        Ok(lower_verdict(verdict))
    }
}

impl<E: Export<Plugin: crate::Extractor>> extractor::Guest for Component<E> {
    fn extract(given: extractor::File) -> Result<extractor::Extraction, String> {
        let file = File { bytes: given.bytes, media_type: given.media_type, name: given.name };
        let lower = |File { bytes, media_type, name }| extractor::File { bytes, media_type, name };
        Ok(match Self::run(|plugin, call| crate::Extractor::extract(plugin, call, &file))? {
            Extraction::Unknown => extractor::Extraction::Unknown,
            Extraction::Unreadable(why) => extractor::Extraction::Unreadable(why),
            Extraction::Read(contents) => extractor::Extraction::Read(extractor::Contents {
                texts: contents.texts,
                attachments: contents.attachments.into_iter().map(lower).collect(),
                pictures: contents.pictures.into_iter().map(lower).collect(),
            }),
        })
    }
}

fn interface(hook: Hook) -> &'static str {
    match hook {
        Hook::Redactor => "request-redactor",
        Hook::RequestGuardrail => "request-guardrail",
        Hook::AnswerGuardrail => "answer-guardrail",
        Hook::ToolPolicy => "tool-policy",
        Hook::ToolCallGuardrail => "tool-call-guardrail",
        Hook::Extractor => "extractor",
    }
}

/// Leaks, because the instance is discarded after the hook and freeing would only cost time.
fn lift_segments(segments: Vec<types::Segment>) -> &'static [Segment] {
    let segments = Vec::leak(segments.into_iter().enumerate().map(lift_segment).collect());
    add_paths(segments.iter_mut());
    segments
}

/// The interface's record has no field for them, so the host gives them as a fact.
fn add_paths<'a>(segments: impl Iterator<Item = &'a mut Segment>) {
    let mut keyed = segments.filter(|segment| segment.key.is_some()).peekable();
    let Some(paths) = keyed.peek().and_then(|_| Call::default().get("paths")) else { return };
    let mut paths = paths.split('\n').enumerate();
    for segment in keyed {
        let own = paths.find(|(index, _)| *index == segment.index).map(|(_, path)| path);
        segment.path = own.filter(|path| !path.is_empty()).map(str::to_owned);
    }
}

pub(crate) fn lift_segment((index, segment): (usize, types::Segment)) -> Segment {
    let role = match &*segment.role.leak() {
        "instructions" => Role::Instructions,
        "system" => Role::System,
        "user" => Role::User,
        "assistant" => Role::Assistant,
        "tool" => Role::Tool,
        _ => Role::Other,
    };
    let kind = match &*segment.kind.leak() {
        "text" => Kind::Text,
        "reasoning" => Kind::Reasoning,
        "signed-reasoning" => Kind::SignedReasoning,
        "tool-arguments" => Kind::ToolArguments,
        "tool-result" => Kind::ToolResult,
        "document" => Kind::Document,
        "picture" => Kind::Picture,
        "tool-definition" => Kind::ToolDefinition,
        "metadata" => Kind::Metadata,
        _ => Kind::Other,
    };
    let types::Segment { message, key, text, .. } = segment;
    Segment { index, role, kind, message, key, path: None, text }
}

fn lower_edits(edits: Vec<Edit>) -> Vec<types::Edit> {
    let lower = |edit: Edit| types::Edit {
        segment: edit.segment as u32,
        start: edit.range.start as u32,
        end: edit.range.end as u32,
        rule: edit.rule,
        replacement: edit.replacement,
    };
    edits.into_iter().map(lower).collect()
}

fn lower_verdict(verdict: Verdict) -> types::Verdict {
    match verdict {
        Verdict::Allow => types::Verdict::Allow,
        Verdict::Block { rule, reason } | Verdict::Ask { rule, reason } => {
            types::Verdict::Block(types::Refusal { rule, reason })
        }
    }
}
