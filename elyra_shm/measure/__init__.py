"""Running a job on this machine, and watching its /dev/shm."""
