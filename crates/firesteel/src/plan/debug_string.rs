//! A dataset's lineage as text.

use firesteel_engine::{Dependency, Lineage, Node, Result};
use foldhash::HashSet;

use super::Dataset;

impl<B> Dataset<B> {
    /// The lineage, an operator to a line, indented at each shuffle.
    pub fn debug_string(&self) -> Result<String> {
        let (mut lines, mut seen) = (Vec::new(), HashSet::default());
        // With each node comes its child, unless the node ends a stage.
        let mut unvisited = vec![(self.planned()?.node.clone(), 0, None::<Node>)];
        while let Some((node, depth, child)) = unvisited.pop() {
            let is_new = seen.insert(node.id());
            let head = child.as_ref().map_or(format!("({})", node.partitions()), |_| " |".into());
            let persisted = if node.is_persisted() { " [persisted]" } else { "" };
            let repeated = if is_new { "" } else { " [see above]" };
            // One call of the user's may make several nodes.
            if child.is_none_or(|child| child.label() != node.label()) || node.is_persisted() {
                // Indentation is capped, or the text would grow with the square of a loop's rounds.
                let indent = 3 * depth.min(16);
                lines.push(format!("{:indent$}{head:4} {}{persisted}{repeated}", "", node.label()));
            }
            let parents = node.dependencies().into_iter().rev().filter(|_| is_new);
            unvisited.extend(parents.map(|dependency| match dependency {
                Dependency::Narrow(parent, _) => (parent, depth, Some(node.clone())),
                Dependency::Shuffle(writer) => (writer, depth + 1, None),
            }));
        }
        Ok(lines.join("\n"))
    }
}
