//! Finds Google's application default credentials, and keeps a token fresh.

use baluster_chat::Error;
use baluster_chat::json::Json;
use baluster_http::signing;
use reqsign_core::{Context, ProvideCredential, Signer};
use reqsign_google::{
    Credential, DefaultCredentialProvider, EnvCredentialProvider, RequestSigner, ServiceAccount,
    ServiceAccountTokenCredentialProvider,
};

/// The variable that names a file of credentials.
pub(crate) const KEY_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

pub(crate) fn signer() -> Result<Signer<Credential>, Error> {
    Ok(Signer::new(signing::context()?, Search, RequestSigner::new("aiplatform")))
}

/// As Google's own clients do, this takes a named file or fails, and asks the file's `token_uri`.
#[derive(Debug)]
struct Search;

impl ProvideCredential for Search {
    type Credential = Credential;

    async fn provide_credential(
        &self,
        context: &Context,
    ) -> reqsign_core::Result<Option<Credential>> {
        let Some(path) = context.env_var(KEY_FILE).filter(|path| !path.is_empty()) else {
            return DefaultCredentialProvider::new().provide_credential(context).await;
        };
        let invalid = |problem: String| {
            reqsign_core::Error::config_invalid(format!("the file in {KEY_FILE} {problem}"))
        };
        let text = context.file_read_as_string(&path).await;
        let text = text.map_err(|_| invalid("cannot be read as text".into()))?;
        let file = Json::parse(text.trim_start_matches('\u{feff}'))
            .map_err(|problem| invalid(problem.to_string()))?;
        let ("service_account", Some(token_uri)) =
            (file["type"].text(), file["token_uri"].as_str())
        else {
            return EnvCredentialProvider::new().provide_credential(context).await;
        };
        let account = ServiceAccount {
            private_key: file["private_key"].text().into(),
            client_email: file["client_email"].text().into(),
        };
        let provider = ServiceAccountTokenCredentialProvider::new(account);
        provider.with_token_uri(token_uri)?.provide_credential(context).await
    }
}
