"""What a step used on the cluster: sending the watcher, and reading its reports."""
