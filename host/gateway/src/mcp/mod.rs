//! `/mcp/NAME`: an MCP server over streamable HTTP. This finds the link that a request belongs to.

mod reply;

use std::sync::Arc;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use baluster::{Caller, Error, Record};
use baluster_chat::json::Json;
use baluster_mcp::{Link, Server, Servers, User, error_response};
use http::header::ALLOW;
use http::{HeaderMap, HeaderValue, Method, StatusCode};

use crate::admission::Admitted;
use crate::gateway::Gateway;
use crate::identity::Identity;
use crate::listener::Activity;
use crate::respond;

const SESSION: &str = "mcp-session-id";
/// Keeps a caller's users apart.
const USER: &str = "x-baluster-session";

pub(crate) async fn handle(gateway: &Gateway, name: String, request: Request) -> Response {
    let record = gateway.0.baluster.open_record("mcp");
    let route = Route { gateway, name: &name, record: &record };
    let handled = match *request.method() {
        Method::POST => route.post(request).await,
        _ => route.get_or_delete(request).await,
    };
    let mut response = handled.unwrap_or_else(|Refusal { status, id, error }| {
        record.end(Err(&error));
        record.close();
        let mut response = respond::error_with(error_response(&id, &error).encode(), &error);
        *response.status_mut() = status;
        response
    });
    if let Ok(id) = HeaderValue::try_from(record.id()) {
        response.headers_mut().insert("x-baluster-request-id", id);
    }
    response
}

struct Refusal {
    status: StatusCode,
    id: Json,
    error: Box<Error>,
}

impl Refusal {
    fn new(status: StatusCode, error: Error) -> Self {
        Self { status, id: Json::Null, error: error.into() }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(error.status(), error)
    }
}

struct Route<'a> {
    gateway: &'a Gateway,
    name: &'a str,
    record: &'a Record,
}

/// Who calls which server.
struct Parties<'a> {
    servers: &'a Servers,
    server: &'a Arc<Server>,
    user: User,
}

impl<'a> Route<'a> {
    async fn post(&self, request: Request) -> Result<Response, Refusal> {
        let Admitted { identity, headers, body, permit } =
            self.gateway.admit_any_json(request, self.record).await?;
        let with_id = |refusal| Refusal { id: body["id"].clone(), ..refusal };
        let parties = self.parties(identity.caller, &headers).map_err(with_id)?;
        let (new_id, link) = parties.link_for(&body, &headers).map_err(with_id)?;

        let is_opening = matches!(body["method"].text(), "initialize" | "server/discover");
        let reply = link.send(&parties.user, body.clone(), headers, self.record.clone());
        let (mut response, has_failed) = reply::respond(self.gateway, &body, reply, permit).await;
        // A client that tries the wrong era must not leave a process behind.
        if is_opening && has_failed {
            parties.servers.remove(&parties.user, &link, new_id.is_some());
        } else if let Some(Ok(id)) = new_id.map(HeaderValue::try_from) {
            response.headers_mut().insert(SESSION, id);
        }
        Ok(response)
    }

    async fn get_or_delete(&self, request: Request) -> Result<Response, Refusal> {
        let (mut head, _) = request.into_parts();
        let caller = Identity::take(&self.gateway.0.baluster, &mut head)?.caller;
        self.record.identify(caller.clone());
        let parties = self.parties(caller, &head.headers)?;
        let link = parties.named_link(&head.headers)?;
        self.record.end(Ok(()));
        self.record.close_quietly();
        Ok(match (head.method, link) {
            (Method::GET, Some(link)) => {
                let busy = head.extensions.remove::<Activity>().map(Activity::busy);
                reply::respond(
                    self.gateway,
                    &Json::Null,
                    link.listen(&parties.user, &head.headers),
                    busy,
                )
                .await
                .0
            }
            (Method::DELETE, Some(link)) => {
                parties.servers.remove(&parties.user, &link, true);
                StatusCode::OK.into_response()
            }
            _ => (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response(),
        })
    }

    fn parties(
        &self,
        caller: Option<Arc<Caller>>,
        headers: &HeaderMap,
    ) -> Result<Parties<'a>, Refusal> {
        let servers =
            self.gateway.0.mcp.as_ref().map_err(|problem| Error::Overloaded(problem.clone()))?;
        let Some(server) = servers.find(self.name) else {
            let problem = "no entry of [[mcp_servers]] has this name; correct the URL";
            return Err(Refusal::new(
                StatusCode::NOT_FOUND,
                Error::ModelNotAllowed(problem.into()),
            ));
        };
        let admitted = self.gateway.0.baluster.admit_mcp(&server.settings, self.record);
        admitted.map_err(|error| Refusal::new(StatusCode::FORBIDDEN, error))?;
        let user = servers.user(caller, headers.get(USER).map(HeaderValue::as_bytes))?;
        Ok(Parties { servers, server, user })
    }
}

impl Parties<'_> {
    /// Gives the link's id too, if this message opens it.
    fn link_for(
        &self,
        message: &Json,
        headers: &HeaderMap,
    ) -> Result<(Option<String>, Arc<Link>), Refusal> {
        if message["method"].text() == "initialize" {
            let (id, link) = self.servers.open(self.server, &self.user)?;
            return Ok((Some(id), link));
        }
        match self.named_link(headers)? {
            Some(link) => Ok((None, link)),
            None => Ok((None, self.servers.shared(self.server, &self.user)?)),
        }
    }

    /// A 404 tells a client to send `initialize` again.
    fn named_link(&self, headers: &HeaderMap) -> Result<Option<Arc<Link>>, Refusal> {
        let Some(id) = headers.get(SESSION) else { return Ok(None) };
        let gone = |error| Refusal::new(StatusCode::NOT_FOUND, error);
        let link = self.servers.resume(self.server, &self.user, id.to_str().unwrap_or_default());
        let problem = "this Mcp-Session-Id is unknown or has expired; send initialize again";
        let link = link.ok_or_else(|| gone(Error::InvalidRequest(problem.into())))?;
        link.ending().map_or(Ok(Some(link)), |error| Err(gone(error)))
    }
}
