//! Calls a hook in a fresh instance, and converts between the host's types and the WIT's.

use std::pin::pin;
use std::sync::Arc;

use async_trait::async_trait;
use baluster_chat::hooks::{
    AnswerGuardrail, CallInfo, Decision, Edit, Extraction, Extractor, File, FileContents,
    OfferedTool, Piece, Reading, Redactor, RequestGuardrail, Review, Segment, ToolCallGuardrail,
    ToolPolicy, Verdict,
};
use baluster_chat::{PluginFault, ToolCall};
use wasmtime::component::Instance;
use wasmtime::{PoolConcurrencyLimitError, Store, Trap};
use wasmtime_wasi::I32Exit;

use crate::Plugin;
use crate::bindings::{answer_guardrail, extractor, tool_call_guardrail, tool_policy, types};
use crate::images::Image;
use crate::limits::{SEGMENT_BYTES, memory_for, time_for};
use crate::queue;
use crate::state::State;
use crate::time_limit::{self, Allowance};

/// Runs `$function` of the interface in `$field`, on an [`Input`]. Gives its result, and whether
/// it has called `ask`.
macro_rules! invoke {
    ($plugin:ident, $call:ident, $input:expr, $field:ident.$function:ident($($argument:expr),*)) => {{
        let (Input { bytes, paths }, options) = ($input, &$plugin.context.options);
        // What it may ask for earns it time and memory, but takes no room in the queue.
        let may_ask = $plugin.profile.description.reads_conversation();
        let readable = bytes + if may_ask { $call.conversation.bytes() } else { 0 };
        let allowance = Allowance { time: time_for(options, readable), bytes, monitors: options.monitors };
        // No instance exists while the call is queued.
        time_limit::run(allowance, pin!(async {
            loop {
                let image = $plugin.images.current();
                let missing = || PluginFault::BadResult("nothing, since it does not export this hook".into());
                let hook = image.linked.$field.as_ref().ok_or_else(missing)?;
                let (engine, memory) = (image.linked.pre.engine(), memory_for(options, readable));
                let mut store = State::store(engine, &$plugin.context, memory, false)?;
                let result = async {
                    let instance = $plugin.instantiate(image, &mut store, $call, paths.clone()).await?;
                    hook.load(&mut store, &instance)?.$function(&mut store, $($argument),*).await
                };
                break match result.await {
                    Ok(Ok(value)) => Ok((value, store.data().asks)),
                    Ok(Err(message)) => {
                        store.data().output.line(&message);
                        Err(PluginFault::Reported)
                    }
                    Err(error) if is_about_a_handle(&error) && $plugin.images.give_up(image) => continue,
                    Err(error) => Err(store.data().fault(&error)),
                };
            }
        }))
        .await??
    }};
}

/// Wasmtime gives such an error no type, but every other way for an instance to end has one.
fn is_about_a_handle(error: &wasmtime::Error) -> bool {
    !(error.is::<Trap>()
        || error.is::<PluginFault>()
        || error.is::<I32Exit>()
        || error.is::<PoolConcurrencyLimitError>())
}

/// What the host needs to know of a hook's input, beside the arguments.
struct Input {
    bytes: usize,
    /// The `paths` fact. A record of the WIT cannot gain a field, so they travel beside the segments.
    paths: Option<Arc<str>>,
}

impl Input {
    fn of<'a>(segments: impl Iterator<Item = &'a Segment<'a>> + Clone) -> Self {
        let lines = segments.clone().map(|segment| segment.path.unwrap_or_default());
        let has_paths = lines.clone().any(|line| !line.is_empty());
        Self {
            bytes: segments.map(|segment| segment.text.len() + SEGMENT_BYTES).sum(),
            paths: has_paths
                .then(|| lines.flat_map(|line| [line, "\n"]).collect::<String>().into()),
        }
    }
}

impl Plugin {
    /// Nothing interrupts the trigger, so a long request is left to the sandbox and its queue.
    fn finds_nothing_in(&self, segments: &[Segment<'_>]) -> bool {
        let bytes = || segments.iter().map(|it| it.text.len() + SEGMENT_BYTES).sum();
        let trigger = self.trigger.as_ref().filter(|_| !queue::is_large(bytes()));
        trigger.is_some_and(|trigger| !trigger.may_match(segments))
    }

    async fn instantiate(
        &self,
        Image { linked, is_snapshot }: &Image,
        store: &mut Store<State>,
        call: &CallInfo,
        paths: Option<Arc<str>>,
    ) -> wasmtime::Result<Instance> {
        let instance = linked.pre.instantiate_async(&mut *store).await?;
        if !is_snapshot {
            let lifecycle = linked.lifecycle.load(&mut *store, &instance)?;
            if let Err(faults) =
                lifecycle.call_configure(&mut *store, &self.context.settings).await?
            {
                store.data().output.line(&faults.join("\n"));
                return Err(PluginFault::Reported.into());
            }
            // What it prints while configuring was shown at load.
            store.data().output.take();
        }
        store.data_mut().begin(call, paths);
        Ok(instance)
    }
}

#[async_trait]
impl Redactor for Plugin {
    async fn redact(
        &self,
        call: &CallInfo,
        segments: &[Segment<'_>],
    ) -> Result<Vec<Edit>, PluginFault> {
        if self.finds_nothing_in(segments) {
            return Ok(Vec::new());
        }
        let input = Input::of(segments.iter());
        let segments: Vec<_> = segments.iter().map(lower).collect();
        let (edits, _) = invoke!(self, call, input, redactor.call_redact(&segments));
        Ok(edits.into_iter().map(lift_edit).collect())
    }
}

#[async_trait]
impl RequestGuardrail for Plugin {
    async fn check_request(
        &self,
        call: &CallInfo,
        segments: &[Segment<'_>],
    ) -> Result<Verdict, PluginFault> {
        if self.finds_nothing_in(segments) {
            return Ok(Verdict::Allow);
        }
        let input = Input::of(segments.iter());
        let segments: Vec<_> = segments.iter().map(lower).collect();
        Ok(lift_verdict(invoke!(
            self,
            call,
            input,
            request_guardrail.call_check_request(&segments)
        )))
    }
}

#[async_trait]
impl AnswerGuardrail for Plugin {
    fn reading(&self) -> Reading {
        self.profile.reading
    }

    fn reads_restored(&self) -> bool {
        self.profile.declared.reads_restored
    }

    async fn check_answer(
        &self,
        call: &CallInfo,
        pieces: &[Piece<'_>],
    ) -> Result<Review, PluginFault> {
        let input = Input::of(pieces.iter().map(|piece| &piece.segment));
        let pieces = pieces.iter().map(
            |&Piece { ref segment, context, starts_here, more_follows, .. }| {
                answer_guardrail::Piece {
                    segment: lower(segment),
                    context,
                    starts_here,
                    more_follows,
                }
            },
        );
        let pieces: Vec<_> = pieces.collect();
        let (result, _) = invoke!(self, call, input, answer_guardrail.call_check_answer(&pieces));
        let mut review = Review::default();
        review.verdict = lift_verdict((result.verdict, false));
        review.edits = result.edits.into_iter().map(lift_edit).collect();
        review.holds =
            result.holds.iter().map(|hold| (hold.piece as usize, hold.offset as usize)).collect();
        Ok(review)
    }
}

#[async_trait]
impl ToolPolicy for Plugin {
    async fn judge_tools(
        &self,
        call: &CallInfo,
        tools: &[OfferedTool],
        segments: &[Segment<'_>],
    ) -> Result<Vec<Decision>, PluginFault> {
        let tools = tools.iter().map(|tool| tool_policy::Tool {
            name: &tool.name,
            executor: if tool.run_by_provider { "provider" } else { "client" },
        });
        let tools: Vec<_> = tools.collect();
        // The text is not redacted yet, so it stays away from a plugin that could send it on.
        let segments = if self.context.client.is_some() { &[] } else { segments };
        let mut input = Input::of(segments.iter());
        input.bytes += tools.iter().map(|tool| tool.name.len() + SEGMENT_BYTES).sum::<usize>();
        let segments: Vec<_> = segments.iter().map(lower).collect();
        let (decisions, _) =
            invoke!(self, call, input, tool_policy.call_judge_tools(&tools, &segments));
        let lift = |decision| match decision {
            tool_policy::Decision::Allow => Decision::Allow,
            tool_policy::Decision::Confirm => Decision::Confirm,
            tool_policy::Decision::Deny => Decision::Deny,
        };
        Ok(decisions.into_iter().map(lift).collect())
    }
}

#[async_trait]
impl ToolCallGuardrail for Plugin {
    async fn check_tool_call(
        &self,
        call: &CallInfo,
        tool_call: &ToolCall,
    ) -> Result<Verdict, PluginFault> {
        let input = Input { bytes: tool_call.arguments.len(), paths: None };
        let tool_call = tool_call_guardrail::ToolCall {
            name: &tool_call.name,
            arguments: &tool_call.arguments,
        };
        Ok(lift_verdict(invoke!(
            self,
            call,
            input,
            tool_call_guardrail.call_check_tool_call(tool_call.clone())
        )))
    }
}

#[async_trait]
impl Extractor for Plugin {
    async fn extract(&self, call: &CallInfo, file: &File) -> Result<Extraction, PluginFault> {
        let input = Input { bytes: file.bytes.len(), paths: None };
        let File { bytes, media_type, name, .. } = file;
        let file = extractor::FileParam { bytes, media_type, name };
        let lift = |given: extractor::FileResult| {
            let mut file = File::new(given.name, given.bytes);
            file.media_type = given.media_type;
            file
        };
        Ok(match invoke!(self, call, input, extractor.call_extract(file.clone())).0 {
            extractor::Extraction::Unknown => Extraction::Unknown,
            extractor::Extraction::Unreadable(why) => Extraction::Unreadable(why),
            extractor::Extraction::Read(contents) => Extraction::Read(FileContents {
                texts: contents.texts,
                attachments: contents.attachments.into_iter().map(lift).collect(),
                pictures: contents.pictures.into_iter().map(lift).collect(),
            }),
        })
    }
}

fn lower<'a>(segment: &Segment<'a>) -> types::SegmentParam<'a> {
    let Segment { role, kind, message, key, text, .. } = *segment;
    types::SegmentParam { role: role.as_str(), kind: kind.as_str(), message, key, text }
}

fn lift_edit(edit: types::Edit) -> Edit {
    Edit::new(
        edit.segment as usize,
        edit.start as usize..edit.end as usize,
        edit.rule,
        edit.replacement,
    )
}

fn lift_verdict((verdict, asks): (types::Verdict, bool)) -> Verdict {
    match verdict {
        types::Verdict::Block(refusal) if asks => Verdict::ask(refusal.rule, refusal.reason),
        types::Verdict::Allow => Verdict::Allow,
        types::Verdict::Block(refusal) => Verdict::block(refusal.rule, refusal.reason),
    }
}
