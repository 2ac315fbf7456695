//! `firesteel ui` and `firesteel report`.

use std::convert::Infallible;
use std::path::PathBuf;

use firesteel_engine::{Conf, Error, ErrorKind, IoContext, Result};
use firesteel_monitor::History;

#[derive(clap::Args)]
pub(crate) struct Ui {
    /// An event log, or a folder for its newest
    log: PathBuf,
    /// The first port to try, or 0 for any
    #[arg(long, default_value_t = 18080)]
    port: u16,
}

impl Ui {
    pub(crate) fn run(self) -> Result<Infallible> {
        let (history, mut conf) = (History::open(&self.log)?, Conf::default());
        conf.set("spark.ui.port", self.port.to_string());
        let server = history.serve(&conf)?;
        println!("{}", server.url());
        eprintln!("This shows {}. Ctrl-C ends it.", history.path().display());
        loop {
            std::thread::park();
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Report {
    /// An event log, or a folder for its newest
    log: PathBuf,
    /// The file to write [default: the log's name with .html, in this folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Report {
    pub(crate) fn run(self) -> Result<()> {
        let history = History::open(&self.log)?;
        let named_after_log =
            || PathBuf::from(history.path().file_name().unwrap_or_default()).with_extension("html");
        let output = self.output.unwrap_or_else(named_after_log);
        if output.is_file() && output.extension().is_none_or(|suffix| suffix != "html") {
            let message = format!("{} exists, and is no report", output.display());
            return Err(Error::new(ErrorKind::AlreadyExists, message)
                .hint("name a file that ends in .html"));
        }
        std::fs::write(&output, history.report()?)
            .cannot(|| format!("write {}", output.display()))?;
        println!("{}", output.display());
        Ok(())
    }
}
