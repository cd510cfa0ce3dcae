"""Running a job, watching its /dev/shm, and advising a size."""
