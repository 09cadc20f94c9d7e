"""VOT: a TraX server, toolkit workspaces, and reports in the measures of each experiment."""
