//! Progress bars, for the stages of jobs that last over a moment.

use std::io::IsTerminal;
use std::sync::LazyLock;

use firesteel_engine::{JobStatus, share_terminal};
use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressStyle};

use crate::model::{Micros, Model, StageState};
use crate::words::short;

const A_MOMENT: Micros = 500_000;
const MAX_BARS: usize = 8;

/// The progress of one running stage.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bar {
    /// Which stage of which job it is, and the user's call. It has no control characters.
    pub title: String,
    /// How many of its tasks are done.
    pub done: u64,
    /// How many it has.
    pub tasks: u64,
    /// Its records a second, and the time left.
    pub pace: String,
}

pub(crate) fn bars(model: &Model) -> Vec<Bar> {
    let lasting = model.jobs.iter().filter(|(_, job)| {
        job.status == JobStatus::Running && model.now.saturating_sub(job.started) >= A_MOMENT
    });
    let bars = lasting.flat_map(|(job_id, job)| {
        let needed =
            || model.stages_of(job).filter(|(_, stage)| stage.state != StageState::Skipped);
        let running =
            (1..).zip(needed()).filter(|(_, (_, stage))| stage.state == StageState::Running);
        running.map(move |(place, (id, stage))| {
            let seconds = model.now.saturating_sub(stage.started.unwrap_or(0)).max(1) as f64 / 1e6;
            let (done, tasks) = (stage.tally.done, stage.tally.tasks);
            let rate = HumanCount((model.records_of(id, stage) as f64 / seconds) as u64);
            let left = match (seconds * (tasks - done) as f64 / done as f64).ceil() as u64 {
                _ if done == 0 => String::new(),
                left => format!(", {}:{:02} left", left / 60, left % 60),
            };
            let call = stage.label().map(short).unwrap_or_default();
            let title = format!("job {job_id}, stage {place}/{}: {call}", needed().count());
            Bar { title, done, tasks, pace: format!("{rate} records/s{left}") }
        })
    });
    bars.take(MAX_BARS).collect()
}

/// All applications of a process share its standard error.
static LINES: LazyLock<MultiProgress> = LazyLock::new(|| {
    share_terminal(|write| LINES.suspend(write));
    MultiProgress::new()
});

/// Draws one application's bars on standard error.
#[derive(Default)]
pub(crate) struct Terminal {
    lines: Vec<ProgressBar>,
    link: Option<ProgressBar>,
}

impl Terminal {
    pub(crate) fn open() -> Option<Self> {
        std::io::stderr().is_terminal().then(Self::default)
    }

    pub(crate) fn draw(&mut self, model: &Model, ui_url: Option<&str>) {
        let bars = bars(model);
        let link = self.link.take_if(|_| bars.is_empty());
        for line in self.lines.drain(bars.len().min(self.lines.len())..).chain(link) {
            line.finish_and_clear();
            LINES.remove(&line);
        }
        if let Some(url) = ui_url.filter(|_| !bars.is_empty() && self.link.is_none()) {
            self.link.insert(LINES.insert(0, line("{msg:.dim}"))).set_message(url.to_owned());
        }
        let new = || LINES.add(line("{prefix} {bar:20.yellow/dim} {pos}/{len} {wide_msg}"));
        self.lines.resize_with(bars.len(), new);
        for (line, Bar { title, done, tasks, pace }) in self.lines.iter().zip(bars) {
            line.update(|state| {
                state.set_len(tasks);
                state.set_pos(done);
            });
            line.set_prefix(title);
            line.set_message(pace);
        }
    }
}

fn line(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    ProgressBar::hidden().with_style(style.progress_chars("━╸─"))
}
