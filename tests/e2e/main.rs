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
mod detectors;
mod dialects;
mod documentation;
mod embeddings;
mod exactness;
mod fallback;
mod gateway;
mod grants;
mod guardrails;
mod harness;
mod library;
mod limits;
mod listener;
mod logins;
mod masking;
mod masks_in_code;
mod models;
mod operators;
mod providers;
mod release;
mod reload;
mod replies;
mod repository;
mod run;
mod sandbox;
mod scopes;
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
