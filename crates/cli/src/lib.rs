//! The `firesteel` command. The Python package's entry point runs it too.

mod executor;
mod history;
mod settings;

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use firesteel_engine::{Error, ErrorKind, IoContext, Result};

use crate::executor::Executor;
use crate::history::{Report, Ui};
use crate::settings::Settings;

/// Spark Core without the JVM.
#[derive(Parser)]
#[command(name = "firesteel", bin_name = "firesteel", version, args_override_self = true)]
enum Arguments {
    /// Runs a PySpark script or a Rust program, with spark-submit's flags.
    Submit {
        #[command(flatten)]
        settings: Settings,
        /// A .py script or an executable, and then its own arguments.
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        program: Vec<OsString>,
    },
    /// Joins a driver as an executor, until that driver ends.
    Executor(Executor),
    /// Opens Python's prompt with a ready `sc` and `spark`.
    Shell {
        #[command(flatten)]
        settings: Settings,
    },
    /// Serves the web UI for an event log.
    Ui(Ui),
    /// Writes the UI for an event log as one HTML file.
    Report(Report),
}

/// Runs a command line, with `python` as the interpreter that has firesteel installed.
///
/// Returns the exit status, unless the process becomes the user's program.
///
/// ```
/// assert_eq!(firesteel_cli::run(["firesteel", "--version"].map(Into::into), "python3".as_ref()), 0);
/// ```
pub fn run(arguments: impl IntoIterator<Item = OsString>, python: &OsStr) -> u8 {
    let mut arguments = arguments.into_iter().peekable();
    let own = arguments.peek().cloned().unwrap_or_default();
    match Arguments::try_parse_from(arguments) {
        Ok(arguments) => {
            let Err(error) = launch(arguments, &own, python) else { return 0 };
            eprintln!("firesteel: {error}");
            1
        }
        Err(usage) => {
            let _ = usage.print();
            usage.exit_code() as u8
        }
    }
}

fn launch(arguments: Arguments, own: &OsStr, python: &OsStr) -> Result<()> {
    let python = std::env::var_os("PYSPARK_PYTHON").unwrap_or_else(|| python.to_owned());
    let (settings, mut command) = match arguments {
        Arguments::Submit { settings, program } => {
            let mut command = program_command(program[0].as_ref(), &python)?;
            command.args(&program[1..]);
            (settings, command)
        }
        Arguments::Executor(executor) => return executor.run(&python).map(drop),
        Arguments::Ui(ui) => return ui.run().map(drop),
        Arguments::Report(report) => return report.run(),
        Arguments::Shell { settings } => {
            let mut command = Command::new(python);
            command.args([
                "-i",
                "-c",
                "import firesteel._shell; sc, spark = firesteel._shell.start()",
            ]);
            (settings, command)
        }
    };
    let mut conf = settings.into_conf()?;
    // Slurm's nodes get this directory and `PATH`, so they find this command by the same name.
    if conf.get("spark.master") == Some("slurm")
        && conf.get("firesteel.executor.command").is_none()
        && let Some(own) = own.to_str()
    {
        conf.set("firesteel.executor.command", own);
    }
    let (variable, value) = conf.to_env();
    let error = command.env(variable, value).exec();
    Err(error).cannot(|| format!("start {}", command.get_program().display()))
}

fn program_command(program: &Path, python: &OsStr) -> Result<Command> {
    let path: PathBuf = std::path::absolute(program)
        .and_then(|path| path.metadata().map(|_| path))
        .cannot(|| format!("find {}", program.display()))?;
    match program.extension().and_then(OsStr::to_str) {
        Some("py") => {
            let mut command = Command::new(python);
            command.args(["-m", "firesteel"]).arg(path);
            Ok(command)
        }
        Some("jar") => {
            Err(Error::new(ErrorKind::InvalidArgument, "firesteel has no JVM to run a jar")
                .hint("submit a PySpark script or a Rust program"))
        }
        _ => Ok(Command::new(path)),
    }
}
