"""What a step used on the cluster: the watcher that runs in its pod, and reading its reports."""
