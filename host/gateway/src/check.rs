//! `POST /v1/check`: the plugins on one text, with no model.

use axum::extract::Request;
use axum::response::Response;
use baluster::{Error, Role, Sample};
use baluster_chat::json::Json;
use baluster_chat::native::Native;

use crate::{Gateway, respond};

pub(crate) async fn handle(gateway: &Gateway, request: Request) -> Response {
    let record = gateway.0.baluster.open_record("check");
    let response = async {
        let admitted = gateway.admit(request, &record).await?;
        let mut sample =
            read(&admitted.body).map_err(|problem| Error::InvalidRequest(problem.into()))?;
        sample.caller = admitted.identity.caller;
        if let Some(name) = admitted.body["model"].as_str() {
            let baluster = &gateway.0.baluster;
            if baluster.model(name).is_none() || !baluster.may_use(sample.caller.as_deref(), name) {
                let problem = "model names none of this caller's; /v1/models lists them";
                return Err(Error::ModelNotAllowed(problem.into()));
            }
            sample.model = Some(name.into());
        }
        let checked = gateway.0.baluster.check_recorded(&sample, &record).await?;
        let id = admitted.body["id"].to_serde().filter(|id: &serde_json::Value| !id.is_null());
        let report = serde_json::to_string(&checked.report(id.as_ref())).unwrap_or_default();
        respond::answer(report, admitted.permit)
    };
    respond::finish(response.await, &Native, &record)
}

fn read(body: &Json) -> Result<Sample, &'static str> {
    if body.members().any(|(key, _)| !matches!(key, "id" | "text" | "role" | "answer" | "model")) {
        return Err("the request has an unknown key; it takes text, role, answer, model and id");
    }
    let text = body["text"].as_str().ok_or("text must be a string")?;
    // A caller cannot claim the role of a prompt contract, whose text is spared.
    let roles = [Role::User, Role::System, Role::Assistant, Role::Tool];
    let role = roles.into_iter().find(|role| {
        body["role"].is_null() || role.as_str().eq_ignore_ascii_case(body["role"].text())
    });
    let role = role.ok_or("role must be user, system, assistant or tool")?;
    match body["answer"] {
        Json::Bool(true) => Ok(Sample::answer(text)),
        Json::Bool(false) | Json::Null => Ok(Sample::request(role, text)),
        _ => Err("answer must be true or false"),
    }
}
