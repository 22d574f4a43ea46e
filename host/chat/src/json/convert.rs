//! Conversions between Rust values and [`Json`].

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Json, Text};
use crate::Error;

impl Json {
    /// Converts anything that serialises as JSON within the parser's limits.
    pub fn from_serde(value: &impl Serialize) -> Result<Self, Error> {
        let invalid = |problem: String| Error::InvalidRequest(format!("a JSON value {problem}"));
        let encoded = serde_json::to_vec(value).map_err(|error| invalid(error.to_string()))?;
        Self::parse(encoded).map_err(|error| invalid(error.to_string()))
    }

    /// Converts to a type of this shape.
    pub fn to_serde<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.encode()).ok()
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<&String> for Json {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Json {
            fn from(value: $integer) -> Self {
                Self::Number(Text::from_spelling(value.to_string()))
            }
        }
    )*};
}
from_integers!(i32, u32, u64, usize);

impl From<f64> for Json {
    fn from(value: f64) -> Self {
        let number = serde_json::Number::from_f64(value);
        number.map_or(Self::Null, |number| Self::Number(Text::from_spelling(number.to_string())))
    }
}

impl From<&Json> for Json {
    fn from(value: &Json) -> Self {
        value.clone()
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<Vec<Json>> for Json {
    fn from(items: Vec<Json>) -> Self {
        Self::Array(items)
    }
}

impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}
