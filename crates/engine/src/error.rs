//! The one error type. It travels between processes and keeps its kind on the way.

use std::fmt;

use bytes::Bytes;
use firesteel_scheduler::{Missing, RddId};
use serde::{Deserialize, Serialize};

/// The result of anything that can fail in firesteel.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an [`Error`], for programs that react to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting or an argument is not valid.
    InvalidArgument,
    /// An input path matches nothing.
    NotFound,
    /// An output path exists already.
    AlreadyExists,
    /// A file's content is not what its reader expects.
    InvalidData,
    /// The operating system refused a read, a write or a process.
    Io,
    /// A closure or a record cannot be sent to another process.
    NotSerializable,
    /// A user's function panicked, raised an exception or returned an error.
    Function,
    /// The job was cancelled.
    Cancelled,
    /// The job was interrupted by Ctrl-C.
    Interrupted,
    /// The context has been stopped.
    Stopped,
    /// An executor or a worker process died.
    ProcessLost,
    /// A block was lost or damaged, and could not be computed again.
    FetchFailed,
    /// An input was lost and came out differently, after the action had acted on part of it.
    RolledBack,
    /// The job passes a stated limit.
    LimitExceeded,
    /// Firesteel broke one of its own rules.
    Internal,
}

/// What failed, where, why, and what to try.
///
/// ```
/// use firesteel_engine::{Error, ErrorKind};
///
/// let error = Error::new(ErrorKind::NotFound, "no file matches `logs/*`").hint("check the path");
/// assert_eq!(error.to_string(), "no file matches `logs/*`\n  try:   check the path");
/// ```
#[derive(Clone, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<String>,
    hint: Option<String>,
    payload: Option<Bytes>,
    missing: Option<Missing>,
    culprit: Culprit,
    /// The user's frames of the failed task.
    trace: Option<String>,
}

/// As much as is known of what a task failed on.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Culprit {
    node: Option<RddId>,
    step: Option<u32>,
    /// The label of those two, which the driver fills in.
    operator: Option<String>,
    record: Option<String>,
    origin: Origin,
}

/// The input of a stage from which a record was made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    /// Words such as `a.csv, line 7`.
    pub place: Option<String>,
    /// The input record.
    pub record: Option<String>,
}

/// A user's text as one line of at most so many characters, which does nothing to a terminal.
///
/// ```
/// assert_eq!(firesteel_engine::printable("a\x1b[0m and more", 9), "a\\u{1b}[0m and...");
/// ```
pub fn printable(text: &str, most: usize) -> String {
    let (mut characters, mut line) = (text.chars(), String::new());
    for character in characters.by_ref().take(most) {
        match character.is_control() {
            true => line.extend(character.escape_debug()),
            false => line.push(character),
        }
    }
    line + characters.next().map_or("", |_| "...")
}

impl Error {
    /// An error whose message says what failed and why.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details {
            kind,
            message,
            place: None,
            hint: None,
            payload: None,
            missing: None,
            culprit: Culprit::default(),
            trace: None,
        }))
    }

    /// An error for a broken invariant.
    #[cold]
    pub fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, message).hint("report this as a bug in firesteel")
    }

    /// A failure to read a block. With `missing` that is computed again, and without it the task is.
    #[cold]
    pub fn fetch_failed(message: impl fmt::Display, missing: Option<Missing>) -> Self {
        let mut error = Self::new(ErrorKind::FetchFailed, message);
        error.0.missing = missing;
        error
    }

    /// The error of an action that cannot start again, when a rollback has voided its input.
    #[cold]
    pub fn rolled_back() -> Self {
        let message = "a lost map output was computed again and may differ, \
                       but records from the old one have already been handed to your code";
        Self::new(ErrorKind::RolledBack, message).hint(
            "make the functions before the shuffle repeatable (seed their randomness), \
             or checkpoint the RDD first",
        )
    }

    pub(crate) fn missing(&self) -> Option<Missing> {
        self.0.missing
    }

    /// The same failure, of a block that only its own task can make again.
    pub(crate) fn beyond_recomputing(mut self) -> Self {
        self.0.missing = None;
        self
    }

    /// Adds what the user can do about it.
    #[must_use]
    pub fn hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    /// Adds a front's own form of the error, such as a pickled exception.
    #[must_use]
    pub fn with_payload(mut self, payload: Bytes) -> Self {
        self.0.payload = Some(payload);
        self
    }

    /// Adds the user's frames of the task.
    #[must_use]
    pub fn with_trace(mut self, trace: String) -> Self {
        self.0.trace = Some(trace).filter(|trace| !trace.is_empty());
        self
    }

    /// Names the node that has failed, unless an earlier one is named.
    #[cold]
    #[must_use]
    pub fn in_node(mut self, node: RddId) -> Self {
        self.0.culprit.node.get_or_insert(node);
        self
    }

    /// Names the [step](crate::StepLabel) of that node.
    #[must_use]
    pub fn in_step(mut self, step: u32) -> Self {
        self.0.culprit.step = Some(step);
        self
    }

    /// Adds the record that a function has failed on.
    #[must_use]
    pub fn on_record(mut self, record: Option<String>) -> Self {
        self.0.culprit.record = record;
        self
    }

    /// Adds where that record came from.
    #[must_use]
    pub fn with_origin(mut self, origin: Origin) -> Self {
        self.0.culprit.origin = origin;
        self
    }

    fn is_the_users(&self) -> bool {
        matches!(self.kind(), ErrorKind::Function | ErrorKind::NotSerializable)
    }

    /// Has `name` put the node and the step into words, if the user's code or records are at fault.
    pub(crate) fn name_operator(
        &mut self,
        name: impl FnOnce(Option<RddId>, Option<u32>) -> String,
    ) {
        let Culprit { node, step, .. } = self.0.culprit;
        self.0.culprit.operator = self.is_the_users().then(|| name(node, step));
    }

    pub(crate) fn hide_records(&mut self) {
        (self.0.culprit.record, self.0.culprit.origin.record) = (None, None);
    }

    /// The text for logs. A function's own words may quote a record, and go if records may not show.
    pub(crate) fn for_logs(&self, shows_records: bool) -> String {
        let mut error = self.clone();
        if !shows_records && self.is_the_users() {
            let kind = self.0.message.split_once(": ").map_or(self.message(), |(kind, _)| kind);
            (error.0.message, error.0.trace) = (kind.to_owned(), None);
        }
        error.to_string()
    }

    pub(crate) fn at(mut self, place: String) -> Self {
        self.0.place = Some(place);
        self
    }

    /// The error's class.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What failed and why, without the place and the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The job, stage and partition that failed, if a task did.
    pub fn place(&self) -> Option<&str> {
        self.0.place.as_deref()
    }

    /// The operator whose function has failed, with the line that called it.
    pub fn operator(&self) -> Option<&str> {
        self.0.culprit.operator.as_deref()
    }

    /// The record that it failed on, shortened, if that is known.
    pub fn record(&self) -> Option<&str> {
        self.0.culprit.record.as_deref()
    }

    /// Where that record came from, as far as that is known.
    pub fn origin(&self) -> &Origin {
        &self.0.culprit.origin
    }

    /// What [`with_payload`](Self::with_payload) added.
    pub fn payload(&self) -> Option<&[u8]> {
        self.0.payload.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, place, hint, culprit, trace, .. } = &*self.0;
        let origin = match &culprit.origin {
            Origin { place: Some(place), record: Some(record) } => {
                Some(format!("{place}: {record}"))
            }
            Origin { place: None, record } if *record == culprit.record => None,
            Origin { place, record } => place.as_ref().or(record.as_ref()).cloned(),
        };
        formatter.write_str(message)?;
        let lines = [
            ("in:", &culprit.operator),
            ("on:", &culprit.record),
            ("from:", &origin),
            ("where:", place),
            ("try:", hint),
        ];
        for (name, text) in lines {
            text.iter().try_for_each(|text| write!(formatter, "\n  {name:7}{text}"))?;
        }
        trace.iter().try_for_each(|trace| write!(formatter, "\n\nIn the task:\n{trace}"))
    }
}

/// The same text as `Display`, because this is what `main` prints when it returns an error.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

/// Turns an I/O error into an [`Error`] that says what was being done.
pub trait IoContext<T> {
    /// `doing` completes the sentence "cannot ...".
    fn cannot<D: fmt::Display>(self, doing: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<std::io::Error>> IoContext<T> for std::result::Result<T, E> {
    fn cannot<D: fmt::Display>(self, doing: impl FnOnce() -> D) -> Result<T> {
        use std::io::ErrorKind as Io;
        self.map_err(|error| {
            let error = error.into();
            let kind = match error.kind() {
                Io::NotFound => ErrorKind::NotFound,
                Io::InvalidData | Io::InvalidInput | Io::UnexpectedEof => ErrorKind::InvalidData,
                _ => ErrorKind::Io,
            };
            Error::new(kind, format_args!("cannot {}: {error}", doing()))
        })
    }
}
