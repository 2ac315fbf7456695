//! The local properties of each thread, and the job groups and tags that are kept in them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use firesteel_engine::{Error, ErrorKind, JobProperties, Result};

use super::Application;

const TAGS: &str = "spark.job.tags";

thread_local! {
    /// This thread's local properties, for each application that it has set some in.
    static PROPERTIES: RefCell<BTreeMap<u64, BTreeMap<String, String>>> = RefCell::default();
}

impl Application {
    /// The local properties of this thread.
    pub fn local_properties(&self) -> BTreeMap<String, String> {
        PROPERTIES.with_borrow(|all| all.get(&self.number()).cloned().unwrap_or_default())
    }

    /// Sets or removes a local property of this thread.
    pub fn set_local_property(&self, name: &str, value: Option<&str>) {
        PROPERTIES.with_borrow_mut(|all| {
            let properties = all.entry(self.number()).or_default();
            match value {
                Some(value) => properties.insert(name.to_owned(), value.to_owned()),
                None => properties.remove(name),
            };
        });
    }

    /// Puts this thread's later jobs in a group, or in none.
    pub(crate) fn set_job_group(&self, group: Option<&str>) {
        self.set_local_property(JobProperties::GROUP, group);
    }

    /// The tags that this thread's jobs get.
    pub fn job_tags(&self) -> BTreeSet<String> {
        tags(&self.local_properties()).map(str::to_owned).collect()
    }

    /// Changes the tags that this thread's jobs get.
    pub fn edit_job_tags(&self, edit: impl FnOnce(&mut BTreeSet<String>)) -> Result<()> {
        let mut tags = self.job_tags();
        edit(&mut tags);
        if let Some(bad) = tags.iter().find(|tag| tag.is_empty() || tag.contains(',')) {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("`{bad}` cannot be a job tag"),
            )
            .hint("use a tag that is not empty and has no comma"));
        }
        let joined = Vec::from_iter(tags).join(",");
        self.set_local_property(TAGS, Some(&*joined).filter(|joined| !joined.is_empty()));
        Ok(())
    }

    /// Cancels the running jobs of a group.
    pub fn cancel_job_group(&self, group: &str) {
        self.driver()
            .cancel(|_, job| job.local.get(JobProperties::GROUP).is_some_and(|g| g == group));
    }

    /// Cancels the running jobs that have a tag.
    pub fn cancel_jobs_with_tag(&self, tag: &str) {
        self.driver().cancel(|_, job| tags(&job.local).any(|other| other == tag));
    }

    /// Cancels all running jobs.
    pub fn cancel_all_jobs(&self) {
        self.driver().cancel(|_, _| true);
    }
}

fn tags(properties: &BTreeMap<String, String>) -> impl Iterator<Item = &str> {
    properties.get(TAGS).into_iter().flat_map(|joined| joined.split(','))
}
