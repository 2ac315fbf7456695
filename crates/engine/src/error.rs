//! The one error type. It travels between processes and keeps its kind on the way.

use std::fmt;

use bytes::Bytes;
use firesteel_scheduler::Missing;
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

    /// What [`with_payload`](Self::with_payload) added.
    pub fn payload(&self) -> Option<&[u8]> {
        self.0.payload.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)?;
        if let Some(place) = &self.0.place {
            write!(formatter, "\n  where: {place}")?;
        }
        if let Some(hint) = &self.0.hint {
            write!(formatter, "\n  try:   {hint}")?;
        }
        Ok(())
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
