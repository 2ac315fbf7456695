//! The UI as one HTML document, which may load nothing but its own API.

use firesteel_engine::{Error, Result};
use serde_json::Value;

const SCRIPT: &str = concat!(
    include_str!("../assets/dom.js"),
    include_str!("../assets/parts.js"),
    include_str!("../assets/charts.js"),
    include_str!("../assets/pages.js"),
    include_str!("../assets/main.js"),
);

/// With `answers` to all of the API's paths, the page needs no server.
pub(crate) fn render(answers: Option<&Value>) -> Result<String> {
    // In a script element, only `<` can start something that is not text.
    let answers = answers.unwrap_or(&Value::Null).to_string().replace('<', "\\u003c");
    Ok(format!(
        include_str!("../assets/page.html"),
        nonce = secret()?,
        style = include_str!("../assets/style.css"),
        answers = answers,
        script = SCRIPT,
    ))
}

/// 128 random bits.
pub(crate) fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(hex::encode(bytes))
}
