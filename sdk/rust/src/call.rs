//! What a plugin can ask of the host.

/// Facts about the call that is being inspected.
#[derive(Clone, Debug, Default)]
pub struct Call {
    given: Vec<(String, String)>,
}

impl Call {
    /// Sets a fact for a test, under a name that [`get`](Self::get) takes.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.given.push((name.into(), value.into()));
        self
    }

    /// Looks up `model`, `provider`, `caller`, `prompt-name`, `prompt-version` or `attribute:NAME`.
    pub fn get(&self, name: &str) -> Option<String> {
        match self.given.iter().rfind(|(given, _)| given == name) {
            Some((_, value)) => Some(value.clone()),
            #[cfg(target_arch = "wasm32")]
            None => crate::guest::base::baluster::plugin::call::get(name),
            #[cfg(not(target_arch = "wasm32"))]
            None => None,
        }
    }

    /// One of the caller's attributes, such as a role.
    pub fn attribute(&self, name: &str) -> Option<String> {
        self.get(&format!("attribute:{name}"))
    }
}

/// Writes a note that the `baluster plugin` commands show.
///
/// Prefer it to `eprintln!` in [`configure`](crate::Plugin::configure): printing there keeps a WASI
/// handle open, and the host must then configure every instance instead of using a snapshot.
pub fn log(message: &str) {
    #[cfg(target_arch = "wasm32")]
    crate::guest::base::baluster::plugin::logging::log(message);
    #[cfg(not(target_arch = "wasm32"))]
    eprintln!("{message}");
}
