//! End-to-end tests: real components, real sockets and the real binary, in one test program.

#![allow(unreachable_pub)]

mod attachments;
mod authoring;
mod bounds;
mod cache;
mod callers;
mod command;
mod coverage;
mod damage;
mod dialects;
mod documentation;
mod exactness;
mod gateway;
mod grants;
mod guardrails;
mod harness;
mod library;
mod limits;
mod masking;
mod providers;
mod release;
mod reload;
mod repository;
mod sandbox;
mod settings;
mod skips;
mod stalls;
mod store;
mod streams;
mod support;
mod telemetry;
mod tool_json;
mod tools;
mod unknown;
